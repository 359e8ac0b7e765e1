"""Load the Python files that define exercises. Each one ends with a list called EXERCISES."""

import traceback
from pathlib import Path
from typing import TypeVar

from labkit.errors import BadInput
from labkit.exercises.added_exercise import OwnExercise
from labkit.exercises.exercise import Exercise
from labkit.exercises.local_imports import run_file

CHECKS_FOLDER = "checks"

Listed = TypeVar("Listed", Exercise, OwnExercise)


def checks_file_of(notebook: Path) -> Path:
    """Return where a lesson's exercises are defined: checks/20_heat.py for 20_heat.ipynb."""
    return notebook.parent / CHECKS_FOLDER / f"{notebook.stem}.py"


def load_checks(file: Path) -> list[Exercise]:
    """Load the exercises of one lesson from its checks file."""
    return _load_list(file, Exercise)


def load_added_exercises(file: Path) -> list[OwnExercise]:
    """Load a file that a course names under `exercises` or `secret_exercises`."""
    return _load_list(file, OwnExercise)


def _load_list(file: Path, kind: type[Listed]) -> list[Listed]:
    if not file.is_file():
        raise BadInput(f"There is no file of exercises at {file}. Check its name and folder.")
    try:
        found = run_file(file).get("EXERCISES")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {f.lineno}" for f in frames if f.filename == str(file.absolute())]
        place = f"{file}{''.join(lines[-1:])}"
        raise BadInput(f"Fix {place}. {type(error).__name__}: {error}") from None
    if not isinstance(found, list | tuple) or not all(isinstance(e, kind) for e in found):
        raise BadInput(f"{file} must end with a list, as in EXERCISES = [{kind.__name__}(...)].")
    return list(found)
