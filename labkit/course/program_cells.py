"""Find the program that a notebook's `%%writefile` cells write."""

import ast
import re
import shlex
from collections.abc import Iterator
from posixpath import normpath

from IPython.core.inputtransformer2 import TransformerManager

from labkit.course.answers.cells import Cell
from labkit.exercises.exercise import Exercise
from labkit.exercises.programs.program_source import is_attempt

_WRITES = re.compile(r"\s*%%(writefile|file)\s")
_APPEND = ("-a", "--append")


def written_program(cells: list[Cell], exercise: Exercise) -> bytes | None:
    """Return the exercise's file as Run All would leave it, or None if no cell writes it.

    A blank that was left below the student's own cell does not replace their work.
    """
    content = None
    for appends, text in _writes(cells, exercise.name):
        if appends:
            content = (content or b"") + text
        elif content is None or is_attempt(text, exercise):
            content = text
    return content


def _writes(cells: list[Cell], name: str) -> Iterator[tuple[bool, bytes]]:
    """Yield each write to the file: whether it appends, and its text."""
    for cell in cells:
        if not (cell.is_code and _WRITES.match(cell.source)):
            continue
        try:
            call = ast.parse(TransformerManager().transform_cell(cell.source), mode="eval").body
            _, line, body = map(ast.literal_eval, getattr(call, "args", ()))
            words = shlex.split(line)
        except (SyntaxError, ValueError):  # IPython cannot run this cell either
            continue
        if [normpath(word) for word in words if word not in _APPEND] == [name]:
            yield any(word in _APPEND for word in words), body.encode()
