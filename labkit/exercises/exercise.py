"""What an exercise is."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, Literal

Kind = Literal["function", "script", "literal", "prose"]


class Mistake(Exception):
    """Raised by a check. The message names the likely mistake, with `code` in backticks."""


class NotYet(Exception):
    """The student has not attempted the exercise."""


def call_directly(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@dataclass(frozen=True)
class Exercise:
    """A check sees only plain data, never the student's objects.

    For a function it is handed a `Function` to call. `harness` is the only part that meets the
    student's code, so a grader can run that in another process.
    """

    id: str  # stored in students' notebooks: never change or reuse one
    name: str  # what the answer cell defines
    kind: Kind
    points: float
    check: Callable[[Any, Random], None]
    hint: str
    starter: str = ""  # the text that the answer cell begins with, for a script to be mended
    needs: tuple[str, ...] = ()  # exercises whose answers this one may call
    harness: Callable[..., Any] = call_directly
