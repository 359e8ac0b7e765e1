"""What an exercise is, and how an answer to one is judged.

The exercises themselves belong to a course. Those of labkit's lessons are in notebooks/checks/.
"""

import importlib
from types import ModuleType

from labkit.exercises.added_exercise import OwnExercise
from labkit.exercises.exercise import CannotJudge, Exercise, Mistake
from labkit.exercises.in_a_notebook import check_answer
from labkit.exercises.programs.program_run import ProgramRun
from labkit.exercises.programs.student_program import StudentProgram
from labkit.exercises.student_function import StudentFunction
from labkit.exercises.verdict import Verdict

__all__ = [
    "CannotJudge",
    "Exercise",
    "Mistake",
    "OwnExercise",
    "ProgramRun",
    "StudentFunction",
    "StudentProgram",
    "Verdict",
    "check_answer",
]


def __getattr__(name: str) -> ModuleType:
    """Import `shell` when it is first used. Only the checks of scripts need it."""
    if name != "shell":
        raise AttributeError(f"labkit.exercises has no {name!r}. It has: {', '.join(__all__)}")
    return importlib.import_module("labkit.exercises.shell")
