"""An exercise that an instructor adds to a lesson without editing its notebook."""

import re
from dataclasses import dataclass

from labkit.errors import BadInput
from labkit.exercises.exercise import Check, Exercise, Kind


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
    check: Check | None = None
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
        value = "..." if self.kind == "literal" else _raw_string(self.starter.strip() or "...")
        return f"# exercise {self.id}\n{self.name} = {value}"


def _raw_string(text: str) -> str:
    """Write text as a raw Python string, on lines of its own, so that backslashes stay as typed.

    Text with both kinds of triple quotes becomes several strings in a row, which Python joins.
    """
    quotes = "'''" if '"""' in text and "'''" not in text else '"""'
    # The backslashes before the quotes move out too, because a raw string cannot end with one.
    inside = re.sub(
        rf"\\*{quotes}{quotes[0]}*", lambda found: f"{quotes} {found[0]!r} r{quotes}", text
    )
    return f"r{quotes}\n{inside}\n{quotes}"
