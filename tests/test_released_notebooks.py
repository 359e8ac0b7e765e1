"""Students keep their copies of the lessons, so each release's notebooks must still run.

Running them all would double the suite. This sample uses the names that the manual leaves out.
"""

import re

import nbformat
import papermill
import pytest

from tests.releases import RELEASES
from tests.releases.stored_files import unpack

# By lesson: None runs every cell, and a pattern only the set-up and the cells that match it.
SAMPLE = {
    "02": None,  # site.gpu_flag, the map and the dashboard
    "05": None,  # with_cuda.is_hit, in a job's program
    "09": "def type_on|can_forward",  # slurm_without_x11, where there is a screen
    "10": None,  # site.scheduler, site.scratch and site.poll_seconds
    "11": "labkit.practice.gpus",  # warning, and site.limits
}


def cells_to_run(notebook, wanted):
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if wanted is None:
        return code
    set_up = next(place for place, cell in enumerate(code) if "labkit.made_with" in cell.source)
    chosen = [cell for cell in code[set_up + 1 :] if re.search(wanted, cell.source)]
    assert chosen, f"no cell has {wanted}"
    return code[: set_up + 1] + chosen


def what_labkit_showed(notebook):
    """List the MIME types of labkit's own outputs, with each verdict and each failed job."""
    found = []
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            for kind, data in output.get("data", {}).items():
                if kind.startswith("application/vnd.labkit."):
                    failed = data.get("state") not in (None, "PENDING", "RUNNING", "COMPLETED")
                    found.append((cell.id, kind, data.get("outcome"), failed))
    return found


@pytest.mark.parametrize("lesson", SAMPLE)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_an_answered_notebook_runs_as_it_did(release, lesson, local, folder, empty_home, screen):
    unpack(release, folder.parent, "work/class/answered")
    [file] = folder.parent.glob(f"work/class/answered/{lesson}_*.ipynb")
    notebook = nbformat.read(file, as_version=4)
    notebook.cells = cells_to_run(notebook, SAMPLE[lesson])
    before = what_labkit_showed(notebook)
    again = papermill.execute_notebook(
        notebook, None, {"quick": True}, cwd=folder, progress_bar=False, execution_timeout=600
    )
    assert [each for each in before if each not in what_labkit_showed(again)] == []
