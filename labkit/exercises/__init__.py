"""The course's exercises: their ids, points, hints and checks."""

import functools
import importlib
from pathlib import Path
from random import Random

from labkit.errors import BadInput
from labkit.exercises.exercise import Exercise, Mistake
from labkit.exercises.own import OwnExercise, load_exercises
from labkit.exercises.verdict import Verdict, judge

__all__ = ["Mistake", "OwnExercise", "Verdict", "check_answer"]

LESSONS = (
    *("ssh", "hardware", "sequential", "multiprocessing", "gpu", "mpi", "memory"),
    *("arrays", "modules", "storage", "distributed"),
)


@functools.cache
def all_exercises() -> dict[str, Exercise]:
    modules = [
        importlib.import_module(f"labkit.exercises.lesson_{number:02}_{topic}")
        for number, topic in enumerate(LESSONS, start=1)
    ]
    return {exercise.id: exercise for module in modules for exercise in module.EXERCISES}


def check_answer(exercise_id: str, answer: object, file: str | Path | None = None) -> Verdict:
    """Try an answer on fresh inputs. A wrong or missing answer never stops the notebook.

    `file` holds the instructor's own exercises, when this is one of them.
    """
    known = {own.id: own.exercise() for own in load_exercises(file)} if file else all_exercises()
    if exercise_id not in known:
        raise BadInput(f'There is no exercise {exercise_id!r}. An id is text, such as "03.2".')
    return judge(known[exercise_id], answer, Random())
