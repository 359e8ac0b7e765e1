"""Run only the lab of a lesson, as a student would, and return the notebook."""

import papermill

from tests import course
from tests.solutions.labs import LABS, lab_cells

# The lesson's own cells that a lab builds on.
NEEDED = {
    "03.6": ["cell-03-13"],
    "05.6": ["cell-05-05", "cell-05-06", "cell-05-24"],
    "09.7": ["cell-09-16"],
}


def lab_only(exercise_id, answer=None):
    """A lesson's set-up and its lab, with the model answer or with another script and commands."""
    notebook = course.with_model_answers(course.read(course.LESSONS[int(exercise_id[:2])]))
    filled = lab_cells(exercise_id, *(answer or LABS[exercise_id]))
    suffix = exercise_id.replace(".", "-")
    its = (f"lab-{suffix}", f"exercise-{suffix}", f"check-{suffix}", *NEEDED.get(exercise_id, []))
    notebook.cells[4:] = [cell for cell in notebook.cells if cell.id.startswith(its)]
    for cell in notebook.cells:
        cell.source = filled.get(cell.id, cell.source)
    return notebook


def execute(notebook, folder, **parameters):
    return papermill.execute_notebook(
        notebook, None, parameters, cwd=folder, progress_bar=False, execution_timeout=300
    )
