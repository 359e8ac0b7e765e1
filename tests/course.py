"""Run lessons through papermill. `make course` runs this file, and the lesson tests import it.

Usage: python -m tests.course [NUMBER ...]
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import papermill

from labkit import LabkitError, practice
from labkit.cluster import JOB_MIME_TYPE
from labkit.course.loading import labkit_course_file, load_course
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from labkit.files.folders import course_folder
from labkit.model.site_choice import PRACTICE_SITES, chosen_site
from tests.solutions import MARKER, model_answers
from tests.solutions.labs import LABS, lab_cells

ALL_EXERCISES = load_course(labkit_course_file()).exercises
# Those whose answer is a cell. A lab's is a job.
EXERCISES = {key: exercise for key, exercise in ALL_EXERCISES.items() if exercise.kind != "lab"}
STUDENT = "model answers"  # a lab needs a name
LESSONS = sorted(course_folder("notebooks").glob("*.ipynb"))
SECONDS_FOR_A_CELL = 600


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def with_model_answers(notebook):
    answers = model_answers()
    labs = {id_: text for lab in LABS for id_, text in lab_cells(lab, *LABS[lab]).items()}
    for cell in notebook.cells:
        if cell.id in labs:
            cell.source = labs[cell.id]
        elif marker := MARKER.match(cell.source):
            cell.source = answers[marker[1]]
        elif "parameters" in cell.metadata.get("tags", []):
            cell.source = cell.source.replace('"your name"', f'"{STUDENT}"', 1)
    return notebook


def run_lesson(lesson, result, folder, answered, **parameters):
    """Execute a lesson in `folder`. The executed notebook is saved as `result`, even on failure."""
    notebook = read(lesson)
    return papermill.execute_notebook(
        with_model_answers(notebook) if answered else notebook,
        result,
        parameters=parameters,
        cwd=folder,
        progress_bar=False,
        request_save_on_cell_execute=False,
        execution_timeout=SECONDS_FOR_A_CELL,
    )


def shown(cell, mime_type):
    outputs = cell.get("outputs", [])
    return [output.data[mime_type] for output in outputs if mime_type in output.get("data", {})]


def printed(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(o.get("text") or o.get("data", {}).get("text/plain", "") + "\n" for o in outputs)


def skipped(notebook):
    """The notes on what a lesson left out, other than a GPU."""
    return re.findall(r"(?m)^Skipped: (?!no real GPU).*", printed(notebook))


def outcomes(notebook):
    verdicts = [verdict for cell in notebook.cells for verdict in shown(cell, VERDICT_MIME_TYPE)]
    return {verdict["exercise"]: verdict["outcome"] for verdict in verdicts}


def exercises_of(lesson):
    return [exercise_id for exercise_id in ALL_EXERCISES if exercise_id[:2] == lesson.name[:2]]


def unexpected_failures(notebook):
    """A failed job does not stop a notebook, so look for any that the lesson did not intend."""
    return [
        f"job {job['id']} is {job['state']}"
        for cell in notebook.cells
        if "fails-on-purpose" not in cell.metadata.get("tags", [])
        for job in shown(cell, JOB_MIME_TYPE)
        if job["state"] not in ("COMPLETED", "RUNNING")
    ]


def faults(lesson, notebook):
    """Whatever keeps a lesson with the model answers from being perfect."""
    found = outcomes(notebook)
    return unexpected_failures(notebook) + [
        f"exercise {exercise_id} is {found.get(exercise_id, 'never checked')}"
        for exercise_id in exercises_of(lesson)
        if found.get(exercise_id) not in ("passed", "written")
    ]


def build(lesson):
    result = Path("build/course", lesson.name).resolve()
    result.parent.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    notes = []
    with tempfile.TemporaryDirectory() as folder:
        try:
            notebook = run_lesson(lesson, result, folder, answered=True)
            problems, notes = faults(lesson, notebook), dict.fromkeys(skipped(notebook))
        except papermill.PapermillExecutionError as error:
            problems = [f"cell {error.exec_count} raised {error.ename}: {error.evalue}"]
    verdict = "FAILED: " + "; ".join(problems) if problems else "ok"
    print(f"{os.path.relpath(result)}  {time.monotonic() - began:.0f} s  {verdict}", flush=True)
    for note in notes:
        print(f"    {note}")
    return not problems


def main(numbers):
    wanted = {number.zfill(2)[:2] for number in numbers}
    if unknown := wanted - {lesson.name[:2] for lesson in LESSONS}:
        print(f"There is no lesson {', '.join(unknown)}. Try ONLY=03.", file=sys.stderr)
        return 2
    was_running = practice.status().running
    try:
        if chosen_site() in PRACTICE_SITES:
            practice.up()
        passed = [build(lesson) for lesson in LESSONS if not wanted or lesson.name[:2] in wanted]
    except LabkitError as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        if not was_running and practice.status().running:
            practice.down()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
