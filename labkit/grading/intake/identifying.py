"""Work out what a submitted file is: whether it is a notebook, of which lesson, and whose."""

import re
from contextlib import suppress

from labkit.course.answers.cells import Notebook, Unreadable
from labkit.course.answers.statements import parse_cell
from labkit.course.contents import Course, Lesson
from labkit.grading.intake.submitted_files import File
from labkit.model.seeds import UNNAMED

_NOTEBOOK_INSIDE = re.compile(rb'(?s)\W{0,9}\{.*"(cells|nbformat|worksheets)"\s*:')
_CHECKPOINT = re.compile(r"(?i)-checkpoint(-[0-9]+)?\.ipynb$")


def why_no_notebook(file: File) -> str:
    """Say why a file should not be read as a notebook, or return "" if it should be."""
    name = file.parts[-1].lower()
    if _CHECKPOINT.search(name):
        return "It is Jupyter's checkpoint copy. Ask for the notebook itself."
    if name.endswith(".zip"):
        file.read(1)  # a zip that was refused says why
        raise Unreadable("It is a zip inside two others. Unpack it yourself.")
    if name.endswith(".ipynb"):
        return ""
    with suppress(Unreadable):  # a browser may have added .json or .txt to the name
        if _NOTEBOOK_INSIDE.match(file.read(4096)):
            return ""
    return "It is not a notebook. Ask for the .ipynb file."


def lessons_in(notebook: Notebook, course: Course) -> list[Lesson]:
    """Find the lessons that a notebook answers, by the ids of its exercises.

    That is the lesson with the most ids in it, and any other of which it has more than half. So one
    cell that was pasted from another lesson does not count.
    """
    lessons = {n: _as_handed_out(lesson, notebook) for n, lesson in course.lessons.items()}
    found = {
        number: sum(exercise.id in notebook.exercise_ids for exercise in lesson.exercises)
        for number, lesson in lessons.items()
    }
    most = max(1, *found.values())
    return [
        lesson
        for number, lesson in lessons.items()
        if found[number] == most or found[number] > len(lesson.exercises) / 2
    ]


def _as_handed_out(lesson: Lesson, notebook: Notebook) -> Lesson:
    """Leave out the exercises that the notebook's version of the lesson did not have yet.

    The version is in the metadata, so deleting a cell does not lower the total. If the metadata is
    lost or too low, the newest exercise in the notebook shows the version.
    """
    shown = (lesson.since.get(each, 1) for each in notebook.exercise_ids)
    return lesson.as_in_version(max([notebook.version, *shown]))


def unknown_exercises(notebook: Notebook, course: Course) -> set[str]:
    """Find ids such as 03.a that the course lacks. They suggest a forgotten course file."""
    return {each for each in notebook.exercise_ids - course.exercises.keys() if each[3].isalpha()}


def student_of(notebook: Notebook) -> str:
    """Return the name in the notebook's `student` variable, or "" if none was entered.

    It is set in the parameters cell, or in the cell that papermill inserts under that, which wins.
    """
    cells = [cell for cell in notebook.cells if cell.is_code and "student" in cell.source]
    cells.sort(key=lambda cell: not cell.source.startswith("# Parameters\n"))
    for each in (each for cell in cells for each in parse_cell(cell.source).statements):
        if "student" in each.binds and isinstance(each.literal, str | int):
            name = str(each.literal)[:100].strip() if _is_short(each.literal) else ""
            if name and name != UNNAMED:
                return name.encode(errors="replace").decode()
    return ""


def _is_short(value: str | int) -> bool:
    return isinstance(value, str) or abs(value) < 10**100  # `str` refuses a huge number
