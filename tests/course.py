"""Run labkit's lessons with their model answers. `make course` runs this file.

It is `labkit course`, with the answers that only a clone has.

Usage: python -m tests.course [NUMBER ...] [--course FILE]
"""

import argparse
import sys
from pathlib import Path

import nbformat
import typer

from labkit.cli.authoring import BUILT, prove
from labkit.course import model_answers, trial_run
from labkit.course.editions import has_tag
from labkit.course.loading import labkit_course_file, load_course
from labkit.course.model_answers import STUDENT as STUDENT
from labkit.course.trial_run import printed as printed
from labkit.course.trial_run import shown as shown
from labkit.course.trial_run import skipped as skipped
from labkit.files.folders import course_folder
from tests import solutions

COURSE = load_course(labkit_course_file())
ALL_EXERCISES = COURSE.exercises
# Those whose answer is a cell. A lab's is a job, and a program's is a file.
EXERCISES = {key: e for key, e in ALL_EXERCISES.items() if e.kind not in ("lab", "program")}
PROGRAMS = {key: e.name for key, e in ALL_EXERCISES.items() if e.kind == "program"}
LESSONS = sorted(course_folder("notebooks").glob("*.ipynb"))
ANSWERS = solutions.model_answers() | solutions.LAB_ANSWERS
ANSWERS |= {key: (solutions.PROGRAMS / name).read_text("utf-8") for key, name in PROGRAMS.items()}


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def with_model_answers(notebook):
    for lesson in COURSE.lessons.values():
        model_answers.answered(notebook, lesson, ANSWERS)
    return notebook


def run_lesson(lesson, result, folder, answered, twice=False, **parameters):
    """Execute a lesson in `folder`. The executed notebook is saved as `result`, even on failure.

    With `twice`, each cell runs twice in a row, and keeps the outputs of its second run.
    """
    notebook = with_model_answers(read(lesson)) if answered else read(lesson)
    if not twice:
        return trial_run.run_notebook(notebook, result, folder, **parameters)
    notebook.cells = [each for cell in notebook.cells for each in _run_twice(cell)]
    ran = trial_run.run_notebook(notebook, result, folder, **parameters)
    ran.cells = [cell for cell in ran.cells if not has_tag(cell, "first-run")]
    nbformat.write(ran, result)
    return ran


def _run_twice(cell):
    if cell.cell_type == "code" and not has_tag(cell, "parameters"):
        yield nbformat.v4.new_code_cell(cell.source, metadata={"tags": ["first-run"]})
    yield cell


def outcomes(notebook):
    return {key: verdict["outcome"] for key, verdict in trial_run.verdicts(notebook).items()}


def exercises_of(lesson):
    return [exercise_id for exercise_id in ALL_EXERCISES if exercise_id[:2] == lesson.name[:2]]


def unexpected_failures(notebook):
    return list(trial_run.unexpected_failures(notebook))


def faults(lesson, notebook):
    """Whatever keeps a lesson with the model answers from being perfect."""
    found = outcomes(notebook)
    return unexpected_failures(notebook) + [
        f"exercise {exercise_id} is {found.get(exercise_id, 'never checked')}"
        for exercise_id in exercises_of(lesson)
        if found.get(exercise_id) not in ("passed", "written")
    ]


def main(words):
    parser = argparse.ArgumentParser(prog="make course")
    parser.add_argument("numbers", nargs="*")
    parser.add_argument("--course", type=Path)
    chosen = parser.parse_args(words)
    try:
        prove(chosen.numbers, chosen.course, None, BUILT, ANSWERS)
    except typer.Exit as end:
        return end.exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
