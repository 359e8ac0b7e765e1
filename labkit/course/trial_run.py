"""Run a lesson as students get it, and find what went wrong in it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import papermill

from labkit.course.editions import Json, has_tag, notebook_bytes
from labkit.course.handout import Contents
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from labkit.model.records import JOB_MIME_TYPE

SECONDS_FOR_A_CELL = 600


def lay_out(files: Contents, folder: Path) -> None:
    """Write these files into a folder."""
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.read_bytes() if isinstance(source, Path) else source)
        if isinstance(source, Path) and source.stat().st_mode & 0o100:
            (folder / name).chmod(0o755)


def run_notebook(notebook: Json, result: Path, folder: Path, **parameters: Any) -> Json:
    """Run a notebook in `folder`. It is saved as `result`, even if a cell raises an error."""
    ran: Json = papermill.execute_notebook(
        nbformat.reads(notebook_bytes(notebook).decode(), as_version=4),
        result,
        parameters=parameters,
        cwd=folder,
        kernel_name="python3",
        language="python",
        progress_bar=False,
        extra_arguments=["--log-level=CRITICAL"],
        request_save_on_cell_execute=False,
        execution_timeout=SECONDS_FOR_A_CELL,
    )
    return ran


def shown(cell: Json, mime_type: str) -> list[Any]:
    """Return what a cell's outputs hold of one type."""
    outputs = (output.get("data", {}) for output in cell.get("outputs", []))
    return [data[mime_type] for data in outputs if mime_type in data]


def printed(notebook: Json) -> str:
    """Return all of a notebook's outputs as text."""
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    return "".join(o.get("text") or o.get("data", {}).get("text/plain", "") + "\n" for o in outputs)


def skipped(notebook: Json) -> list[str]:
    """Return the notes on what a lesson left out, other than for lack of a GPU."""
    return re.findall(r"(?m)^Skipped: (?!no real GPU).*", printed(notebook))


def verdicts(notebook: Json) -> dict[str, Json]:
    """Return the last verdict that the notebook shows for each exercise, by id."""
    found = (each for cell in notebook["cells"] for each in shown(cell, VERDICT_MIME_TYPE))
    return {verdict["exercise"]: verdict for verdict in found}


def unexpected_failures(notebook: Json) -> Iterator[str]:
    """Yield each job that failed by accident. A failed job does not stop a notebook."""
    for cell in (cell for cell in notebook["cells"] if not has_tag(cell, "fails-on-purpose")):
        for job in shown(cell, JOB_MIME_TYPE):
            if job["state"] not in ("COMPLETED", "RUNNING"):
                yield f"Job {job['id']} is {job['state']}."
