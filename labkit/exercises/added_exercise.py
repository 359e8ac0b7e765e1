"""An exercise that an instructor adds to a lesson without editing its notebook."""

import re
from dataclasses import dataclass
from typing import Literal

from labkit.errors import BadInput
from labkit.exercises.exercise import Check, Exercise, Kind

# Unlike `%%writefile`, this never replaces what the student has written in an editor.
_MAKES_THE_FILE = """\
# exercise {id}
# Run this cell to create {name}. Write your program there, and hand it in with this notebook.
import pathlib

if not pathlib.Path("{name}").exists():
    pathlib.Path("{name}").write_text({text}.lstrip(), encoding="utf-8")"""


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
    hand_in: Literal["cell", "file"] = "cell"  # where students are asked to write a program

    def __post_init__(self) -> None:
        # Numbers after the dot are kept for the lesson's exercises, so an upgrade cannot clash.
        if not re.fullmatch(r"[0-9]{2}\.[a-z]+", str(self.id)):
            raise BadInput(
                f"In exercise {self.id!r}, id must be a lesson, a dot and small letters, "
                'as in "03.a".'
            )
        if self.hand_in not in ("cell", "file"):
            raise BadInput(f'In exercise {self.id!r}, hand_in must be "cell" or "file".')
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
        starter = self.starter.strip() or "..."
        if self.kind == "program" and self.hand_in == "cell":
            return f"%%writefile {self.name}\n{starter}"  # a magic must be the first line
        if self.kind == "program":
            return _MAKES_THE_FILE.format(id=self.id, name=self.name, text=_raw_string(starter))
        value = "..." if self.kind == "literal" else _raw_string(starter)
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
