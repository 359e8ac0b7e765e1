"""`check_answer`, which a student calls in the cell under each answer."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from labkit.errors import BadInput
from labkit.exercises.exercise_files import CHECKS_FOLDER, load_added_exercises, load_checks
from labkit.exercises.verdict import Verdict, judge


def check_answer(exercise_id: str, answer: object, file: str | Path | None = None) -> Verdict:
    """Check an answer on fresh random inputs, and return the verdict.

    A wrong or missing answer raises no error, so it never stops the notebook. `file` is needed
    only for an exercise that an instructor added to a lesson, and names the file that defines it.
    """
    if file:
        exercises = (added.exercise() for added in load_added_exercises(Path(file)))
    else:
        exercises = (each for path in _checks_files(exercise_id) for each in load_checks(path))
    for exercise in exercises:
        if exercise.id == exercise_id:
            return judge(exercise, answer, Random())
    raise BadInput(f'There is no exercise {exercise_id!r}. An id is text, such as "03.2".')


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
