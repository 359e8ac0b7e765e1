"""Work out what a submitted file is: whether it is a notebook, of which lesson, and whose."""

import re
from contextlib import suppress
from dataclasses import replace

from labkit.course.answers.cells import Notebook, Unreadable
from labkit.course.answers.statements import parse_cell
from labkit.course.contents import Course, Lesson
from labkit.exercises.starters import with_starter
from labkit.grading.intake.submitted_files import File
from labkit.model.seeds import UNNAMED

_NOTEBOOK_INSIDE = re.compile(rb'(?s)\W{0,9}\{.*"(cells|nbformat|worksheets)"\s*:')
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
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
    """Return the lesson as this student was given it, without any exercises that came later.

    The notebook's metadata says what was given, so deleting a cell does not lower the total. With
    no such record, its version or its newest exercise shows which exercises it had.
    """
    if not (given := notebook.given) or not given.exercises.keys() & lesson.given.exercises:
        shown = (lesson.since.get(each, 1) for each in notebook.exercise_ids)
        return lesson.as_in_version(max([notebook.version, *shown]))
    untouched = [cell.source for cell in notebook.cells if cell.is_given]
    asked = [
        e for e in lesson.exercises if e.id in given.exercises or e.id in notebook.exercise_ids
    ]
    return replace(
        lesson,
        exercises=tuple(with_starter(each, untouched) for each in asked),
        is_earlier=given.edition != lesson.given.edition or len(asked) < len(lesson.exercises),
        reworded=frozenset(
            k for k, now in lesson.given.exercises.items() if given.exercises.get(k, now) != now
        ),
    )


def own_cells(notebook: Notebook, lesson: Lesson) -> tuple[str, ...]:
    """Return the random ids that JupyterLab gave to the cells that the student added."""
    given = (notebook.given or lesson.given).cells
    return tuple(c.id for c in notebook.cells if _RANDOM_ID.fullmatch(c.id) and c.id not in given)


def unknown_exercises(notebook: Notebook, course: Course) -> set[str]:
    """Find ids such as 03.a that the course lacks. They suggest a forgotten course file."""
    return {each for each in notebook.exercise_ids - course.exercises.keys() if each[3].isalpha()}


def student_of(notebook: Notebook, unnamed: str = "") -> str:
    """Return the name in the notebook's `student` variable, or "" if none was entered.

    `unnamed` is what a translated lesson has there, in place of "your name".

    It is set in the parameters cell, or in the cell that papermill inserts under that, which wins.
    """
    cells = [cell for cell in notebook.cells if cell.is_code and "student" in cell.source]
    cells.sort(key=lambda cell: not cell.source.startswith("# Parameters\n"))
    for each in (each for cell in cells for each in parse_cell(cell.source).statements):
        if "student" in each.binds and isinstance(each.literal, str | int):
            name = str(each.literal)[:100].strip() if _is_short(each.literal) else ""
            if name and name not in (UNNAMED, unnamed):
                return name.encode(errors="replace").decode()
    return ""


def _is_short(value: str | int) -> bool:
    return isinstance(value, str) or abs(value) < 10**100  # `str` refuses a huge number
