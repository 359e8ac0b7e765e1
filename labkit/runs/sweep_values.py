"""Read the values that are typed after -p and --sweep."""

import ast
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from labkit.errors import BadInput
from labkit.runs.parameters import MOST_POINTS
from labkit.text import DASHES, quoted

_NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_RANGE = re.compile(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})")
# Other ways to write several numbers. Some include their end and some do not, so none is guessed.
_OTHER_RANGE = re.compile(
    rf"{_NUMBER}( *(\.\.+|[-:;~\u2026{DASHES}]|to) *{_NUMBER}){{1,2}}"
    r"|\.\.+|\u2026|(\w+\.)?(a?range|linspace|logspace|seq)\b.*"
)
_HOW = "List them with commas, as in 1,2,5, or give a range with both its ends, as in 1..10."


def typed(text: str) -> Any:
    """Read a value as papermill's -p does: True, False, None, a number, or else text."""
    for number in (int, float):
        with suppress(ValueError):
            if math.isfinite(value := number(text)):
                return value
    return {"True": True, "False": False, "None": None}.get(text, text)


def typed_values(text: str) -> Sequence[Any]:
    """Read the values of a sweep: 1,2,5 is three values, 1..5 is five, and 1..3,7 is four."""
    if re.fullmatch(r"\[.*\]|\(.*\)|\{.*\}", text := text.strip()):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if isinstance(listed := ast.literal_eval(text), list | tuple):
                return listed
        text = text[1:-1]
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if re.search(r"[0-9],000\b", text):
        raise BadInput(f"A comma starts a new value, so write the numbers of {text} without any.")
    # Only beside other text can 2020-01 or "New York" be meant as it stands.
    among_text = len(parts) > 1 and all(isinstance(typed(part), str) for part in parts)
    values: list[Any] = []
    for part in parts:
        values += _values_in(part, among_text, alone=len(parts) == 1)
        if len(values) > MOST_POINTS:
            break
    return values


def _values_in(part: str, among_text: bool, alone: bool) -> Sequence[Any]:
    if ends := _RANGE.fullmatch(part):
        if int(ends[1]) > int(ends[2]):
            raise BadInput(f"{part} is an empty list of values. Write {ends[2]}..{ends[1]}.")
        return range(int(ends[1]), int(ends[2]) + 1)[: MOST_POINTS + 1]
    if re.fullmatch(rf"{_NUMBER}\.\.{_NUMBER}", part) and "..." not in part:
        raise BadInput(f"{part} is no range: its ends must be whole. List the values: 0.1,0.2,0.5")
    words = [typed(word) for word in re.split(r"[\s;]+", part)]
    if not isinstance(value := typed(part), str) or not any(isinstance(w, str) for w in words):
        return words
    looks_like_several = _OTHER_RANGE.fullmatch(part) or (alone and len(words) > 1)
    if looks_like_several and (not among_text or ".." in part or "(" in part):
        raise BadInput(
            f"{quoted(part)} looks like several values. {_HOW} "
            f"If it is one text, write it in a list: '[\"{part[:40]}\"]'"
        )
    return [value]
