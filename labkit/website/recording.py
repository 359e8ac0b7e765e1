"""Run each lesson once, and save it with its outputs and with pictures of its widgets.

nameless_computer.py starts this file. Usage: recording.py BROWSER QUICK NOTEBOOK ...
"""

import copy
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from labkit import practice
from labkit.course.editions import Json, has_tag
from labkit.course.trial_run import SECONDS_FOR_A_CELL, skipped, unexpected_failures
from labkit.files.folders import PACKAGE
from labkit.website.widget_pictures import WIDGET, replace_by_pictures

SHOWN = ("text/", "image/", WIDGET)  # labkit's own records are for the grader, not for a page


def run(file: Path, quick: bool) -> tuple[Json, Json]:
    """Return the finished notebook, and each widget's state as it was when it first appeared."""
    notebook = nbformat.read(file, as_version=4)
    client = NotebookClient(notebook, timeout=SECONDS_FOR_A_CELL, kernel_name="python3")
    client.allow_errors, client.resources = True, {"metadata": {"path": file.parent}}
    client.extra_arguments = ["--log-level=CRITICAL"]
    states: Json = {}
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index)
            if quick and has_tag(cell, "parameters"):
                client.execute_cell(nbformat.v4.new_code_cell("quick = True"), index)
                notebook.cells[index] = cell  # nbclient has put the other cell in its place
            states = copy.deepcopy(client.widget_state) | states
    return notebook, states


def without_paths(value: Any) -> Any:
    """Copy a value, with made-up folders in place of this computer's."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    if isinstance(value, str):
        for real, shown in _folders():
            value = re.sub(rf"{re.escape(real)}(?![\w.-])", shown, value)
    return value


def _folders() -> list[tuple[str, str]]:
    """List the folders to hide, with inner ones before those that they lie in."""
    shown = {
        Path.home(): "/home/student",
        Path(os.environ["LABKIT_PROGRAMS"]): "/opt/slurm",
        Path(sys.base_prefix): "/opt/python",
        Path(sys.prefix): "/opt/labkit/.venv",
        PACKAGE.parent: "/opt/labkit",
    }
    pairs = {str(each): name for path, name in shown.items() for each in (path, path.resolve())}
    private = (pair for pair in pairs.items() if pair[0] not in ("/", "/usr", "/usr/local"))
    return sorted(private, reverse=True)


def _notes_on(notebook: Json) -> list[str]:
    outputs = (output for cell in notebook["cells"] for output in cell.get("outputs", []))
    errors = [f"A cell raised {each['ename']}." for each in outputs if "ename" in each]
    return [*errors, *unexpected_failures(notebook), *dict.fromkeys(skipped(notebook))]


def _keep_only_what_is_shown(notebook: Json) -> None:
    notebook["metadata"] = {"language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    for cell in notebook["cells"]:
        cell["metadata"] = {}
        for output in (each for each in cell.get("outputs", []) if "data" in each):
            output["data"] = {k: each for k, each in output["data"].items() if k.startswith(SHOWN)}


def main(browser: str, quick: str, *names: str) -> None:
    notebooks: dict[str, Json] = {}
    states: Json = {}
    practice.up(lambda _: None)
    try:
        for name in names:
            began = time.monotonic()
            notebook, widgets = run(Path("my-lessons", name), quick == "True")
            lines = [f"{name}  {time.monotonic() - began:.0f} s", *_notes_on(notebook)]
            print("\n    ".join(lines), flush=True)
            _keep_only_what_is_shown(notebook)
            notebooks[name] = without_paths(notebook)
            states |= without_paths(widgets)
    finally:
        practice.down()
    replace_by_pictures(list(notebooks.values()), states, browser)
    Path("recorded").mkdir()
    for name, notebook in notebooks.items():
        nbformat.write(nbformat.from_dict(notebook), Path("recorded", name))


if __name__ == "__main__":
    main(*sys.argv[1:])
