"""The course's exercises: their ids, points, hints and checks."""

import functools
import importlib
from random import Random

from labkit.errors import BadInput
from labkit.exercises.exercise import Exercise
from labkit.exercises.verdict import Verdict, judge

__all__ = ["Verdict", "check_answer"]

LESSONS = ("ssh", "hardware", "sequential", "multiprocessing", "gpu", "mpi", "memory")


@functools.cache
def all_exercises() -> dict[str, Exercise]:
    modules = [
        importlib.import_module(f"labkit.exercises.lesson_{number:02}_{topic}")
        for number, topic in enumerate(LESSONS, start=1)
    ]
    return {exercise.id: exercise for module in modules for exercise in module.EXERCISES}


def check_answer(exercise_id: str, answer: object) -> Verdict:
    """Try an answer on fresh inputs. A wrong or missing answer never stops the notebook."""
    if exercise_id not in all_exercises():
        raise BadInput(f'There is no exercise {exercise_id!r}. An id is text, such as "03.2".')
    return judge(all_exercises()[exercise_id], answer, Random())
