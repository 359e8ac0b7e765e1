"""An exercise that an instructor adds to a lesson without editing its notebook."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from labkit.errors import BadInput
from labkit.exercises.exercise import Exercise, Kind


@dataclass(frozen=True, kw_only=True)
class OwnExercise:
    """An exercise that the handout appends to a lesson, with its question and an answer cell.

    docs/instructors.md explains each field.
    """

    id: str
    name: str
    kind: Kind
    points: float
    question: str
    check: Callable[[Any, Random], float | None] | None = None
    hint: str = ""
    arguments: str = ""
    starter: str = ""

    def __post_init__(self) -> None:
        # Numbers after the dot are kept for the lesson's exercises, so an upgrade cannot clash.
        if not re.fullmatch(r"[0-9]{2}\.[a-z]+", str(self.id)):
            raise BadInput(
                f"In exercise {self.id!r}, id must be a lesson, a dot and small letters, "
                'as in "03.a".'
            )
        self.exercise()  # this validates the other fields

    def exercise(self) -> Exercise:
        """Return the part that judging needs, without the question."""
        return Exercise(
            id=self.id,
            name=self.name,
            kind=self.kind,
            points=self.points,
            check=self.check,
            hint=self.hint,
            starter=self.starter,
        )

    def blank(self) -> str:
        """Return the source of the answer cell, as a student first sees it."""
        if self.kind == "function":
            body = "raise NotImplementedError  # replace this line with your code"
            return f"# exercise {self.id}\ndef {self.name}({self.arguments}):\n    {body}"
        raw = "r" if "\\" in self.starter else ""
        text = f'{raw}"""\n{self.starter.strip() or "..."}\n"""'
        return f"# exercise {self.id}\n{self.name} = {'...' if self.kind == 'literal' else text}"
