"""Take an exercise's starter from the cell that a student was given.

A translator may have reworded that cell, and an update may have changed the checks since.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from labkit.exercises.exercise import Exercise


def with_starter(exercise: Exercise, given: Iterable[str]) -> Exercise:
    """Return the exercise with the starter that one of these cells holds, if any does."""
    starters = (text_in(source, exercise) for source in given)
    return replace(exercise, starter=next(filter(None, starters), exercise.starter))


def text_in(source: str, exercise: Exercise) -> str:
    """Return the program or the text that a cell gives as the answer, or "" if it gives none."""
    first, _, rest = source.lstrip().partition("\n")
    if exercise.kind == "program":
        return rest if first.split() == ["%%writefile", exercise.name] else ""
    if exercise.id in first and (found := re.search(rf"(?ms)^{exercise.name} *=(.*)", rest)):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError):
            value = ast.literal_eval(found[1].strip())
            return value if isinstance(value, str) else ""
    return ""
