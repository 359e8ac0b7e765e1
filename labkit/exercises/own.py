"""Exercises that an instructor adds to a lesson, in a Python file of their own."""

import keyword
import re
import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, get_args

from labkit.errors import BadInput
from labkit.exercises.answers import check_prose
from labkit.exercises.exercise import Exercise, Kind


@dataclass(frozen=True, kw_only=True)
class OwnExercise:
    """docs/instructors.md explains each field."""

    id: str
    name: str
    kind: Kind
    points: float
    question: str
    check: Callable[[Any, Random], None] | None = None
    hint: str = ""
    arguments: str = ""
    starter: str = ""

    def __post_init__(self) -> None:
        demands = {
            # Numbers after the dot are kept for labkit's, so that an upgrade cannot clash.
            'id must be a lesson, a dot and small letters, as in "03.a"': re.fullmatch(
                r"[0-9]{2}\.[a-z]+", str(self.id)
            ),
            "name must be a Python name": str(self.name).isidentifier()
            and not keyword.iskeyword(self.name),
            f"kind must be one of {', '.join(get_args(Kind))}": self.kind in get_args(Kind),
            "points must be a number from 0 to 1000": type(self.points) in (int, float)
            and 0 <= self.points <= 1000,
            "check must be a function, unless the kind is prose": callable(self.check)
            or self.kind == "prose",
        }
        for demand, met in demands.items():
            if not met:
                raise BadInput(f"In exercise {self.id!r}, {demand}.")

    def exercise(self) -> Exercise:
        check = self.check or check_prose
        return Exercise(self.id, self.name, self.kind, self.points, check, self.hint, self.starter)

    def blank(self) -> str:
        """The answer cell as a student gets it."""
        if self.kind == "function":
            body = "raise NotImplementedError  # replace this line with your code"
            return f"# exercise {self.id}\ndef {self.name}({self.arguments}):\n    {body}"
        raw = "r" if "\\" in self.starter else ""
        text = f'{raw}"""\n{self.starter.strip() or "..."}\n"""'
        return f"# exercise {self.id}\n{self.name} = {'...' if self.kind == 'literal' else text}"


def load_exercises(file: str | Path) -> list[OwnExercise]:
    if not Path(file).is_file():
        raise BadInput(f"There is no file of exercises at {file}. Check its name and folder.")
    try:
        found = runpy.run_path(str(file)).get("EXERCISES")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = "".join([f", line {f.lineno}" for f in frames if f.filename == str(file)][-1:])
        raise BadInput(f"Fix {file}{line}. {type(error).__name__}: {error}") from None
    if not isinstance(found, list | tuple) or not all(isinstance(e, OwnExercise) for e in found):
        raise BadInput(f"{file} must end with a list, as in EXERCISES = [OwnExercise(...)].")
    return list(found)
