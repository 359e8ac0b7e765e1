"""What an exercise is, and the ways in which its check can end without a pass."""

import keyword
import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, Literal, get_args

from labkit.errors import BadInput

Kind = Literal["function", "script", "literal", "program", "lab", "prose"]
# A check returns nothing for a pass, or a share of the points, or a share and a message.
Check = Callable[[Any, Random], float | tuple[float, str] | None]


class Mistake(Exception):
    """A check raises this for a wrong answer.

    The student reads the message, so it names the likely mistake. Put `code` in backticks.
    """


class CannotJudge(Exception):
    """A check raises this when it cannot tell whether the answer is right.

    The message says why, as when a compiler is missing. The grader then asks for a look.
    """


class NotYet(Exception):
    """The student has not attempted the exercise."""


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """One exercise of a lesson: what its answer is called, what it is worth, and how it is checked.

    `check` gets only plain data, a `StudentFunction` or a `StudentProgram`, and never the
    student's own objects. That lets the grader keep the student's code in another process.

    `harness(function, *arguments)` runs in that other process, in place of a direct call. It is
    for a function that needs arguments which JSON cannot carry, such as NumPy arrays.
    """

    id: str  # students' notebooks contain it, so never change or reuse one
    name: str  # the variable or function that the answer cell defines, or a program's file
    kind: Kind
    points: float
    check: Check | None = None  # prose needs none
    hint: str = ""
    starter: str = ""  # the text that is in the answer cell already, such as a script to mend
    needs: tuple[str, ...] = ()  # the ids of exercises whose answers this one may call
    harness: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        demands = {
            'id must be a lesson, a dot and a number or small letters, as in "03.2"': re.fullmatch(
                r"[0-9]{2}\.([0-9]+|[a-z]+)", self.id if isinstance(self.id, str) else ""
            ),
            "name must be a Python name": self.kind == "program"
            or (str(self.name).isidentifier() and not keyword.iskeyword(self.name)),
            'the name of a program is that of its file, as in "total.c"': self.kind != "program"
            or re.fullmatch(r"\w[\w-]*\.[\w.+]+|[Mm]akefile", str(self.name), re.ASCII),
            f"kind must be one of {', '.join(get_args(Kind))}": self.kind in get_args(Kind),
            "points must be a number from 0 to 1000": type(self.points) in (int, float)
            and 0 <= self.points <= 1000,
            "check must be a function, unless the kind is prose": callable(self.check)
            or self.kind == "prose",
            "harness must be a function that `def` defines at the top level of a file": (
                self.harness is None or getattr(self.harness, "__qualname__", "").isidentifier()
            ),
        }
        for demand, met in demands.items():
            if not met:
                raise BadInput(f"In exercise {self.id!r}, {demand}.")
