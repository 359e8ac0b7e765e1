"""`check_answer`, which a student calls in the cell under each answer."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from labkit.errors import BadInput
from labkit.exercises.exercise import Exercise
from labkit.exercises.exercise_files import CHECKS_FOLDER, load_added_exercises, load_checks
from labkit.exercises.student_function import StudentFunction, run_function
from labkit.exercises.verdict import ROUNDS, Verdict, judge


def check_answer(exercise_id: str, answer: object, file: str | Path | None = None) -> Verdict:
    """Check an answer on fresh random inputs, and return the verdict.

    A wrong or missing answer raises no error, so it never stops the notebook. `file` is needed
    only for an exercise that an instructor added to a lesson, and names the file that defines it.

    A function is stopped at the course's limits on time and memory, as it is by the grader. Where
    possible it runs in a copy of this process, and then it changes no variable here.
    """
    if file:
        exercises = (added.exercise() for added in load_added_exercises(Path(file)))
    else:
        exercises = (each for path in _checks_files(exercise_id) for each in load_checks(path))
    for exercise in exercises:
        if exercise.id != exercise_id:
            continue
        if exercise.kind == "function" and callable(answer):
            return _judge_function(exercise, answer)
        return judge(_as_handed_out(exercise), answer, Random())
    raise BadInput(f'There is no exercise {exercise_id!r}. An id is text, such as "03.2".')


def _judge_function(exercise: Exercise, function: Callable[..., object]) -> Verdict:
    """Judge a function under the limits. The check runs here, and the function elsewhere."""
    # Each sandbox imports this module, and needs none of these: keep it fast.
    from labkit.exercises.answer_limits import limits_of_the_course
    from labkit.exercises.in_a_thread import must_stay_here, threaded

    if must_stay_here(function):
        apart = threaded
    else:
        from labkit.exercises.in_a_fork import forked as apart

    limits = limits_of_the_course()
    with apart(partial(run_function, exercise, function), limits) as call:
        for _ in range(ROUNDS):
            verdict = judge(exercise, StudentFunction(exercise.name, call), Random())
            if not verdict:
                break
    return verdict


def _as_handed_out(exercise: Exercise) -> Exercise:
    """Give an exercise the starter that the installed lesson has, which may be a translation."""
    from labkit.exercises.starters import with_starter
    from labkit.files.folders import course_folder

    installed = course_folder("notebooks")
    is_being_edited = installed == Path.cwd()  # so its cell may hold the answer
    lessons = [] if is_being_edited else installed.glob(f"{exercise.id[:2]}_*.ipynb")
    cells = (cell for file in lessons for cell in json.loads(file.read_bytes())["cells"])
    return with_starter(exercise, ("".join(cell["source"]) for cell in cells))


def _checks_files(exercise_id: str) -> Iterator[Path]:
    """Yield the checks files with the exercise's lesson number, the nearest first.

    A lesson's author has them beside the notebook. A student's folder has none, so the ones that
    were installed with labkit come next.
    """
    from labkit.files.folders import course_folder  # each sandbox imports this module: keep it fast

    number = str(exercise_id).partition(".")[0]
    for folder in (Path.cwd(), course_folder("notebooks")):
        files = sorted((folder / CHECKS_FOLDER).glob("*.py"))
        yield from (file for file in files if file.name.startswith(f"{number}_"))
