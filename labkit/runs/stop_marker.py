"""Show in a notebook where its run stopped, and why."""

import textwrap
from typing import Any

from labkit.text import without_colours

TAG = "labkit-stopped-here"


def error_in(notebook: dict[str, Any]) -> str:
    """The traceback of the cell that failed, ending in the error's own line."""
    outputs = (output for cell in notebook["cells"] for output in cell.get("outputs", []))
    error = next((each for each in reversed(list(outputs)) if each["output_type"] == "error"), None)
    if error is None:
        return ""
    last = f"{error['ename']}: {' '.join(error['evalue'].split())[:300]}"
    return without_colours("\n".join([*error["traceback"], last]))


def mark_where_it_stopped(notebook: dict[str, Any], state: str, explanation: str) -> None:
    """Insert a note above the cell in which the run stopped.

    papermill marks an exception by itself, but a time limit or a kill leaves no sign.
    """
    cells = [cell for cell in notebook["cells"] if TAG not in cell["metadata"].get("tags", [])]
    started = [
        n for n, c in enumerate(cells) if c["metadata"].get("papermill", {}).get("start_time")
    ]
    heading = "The run stopped in the cell below" if started else "The notebook did not start"
    # Indented, Markdown shows it as it is, whatever a log may hold.
    words = textwrap.indent(explanation, "    ")
    note = {
        "cell_type": "markdown",
        "id": TAG,
        "metadata": {"tags": [TAG]},
        "source": f"**{heading}: {state}.**\n\n{words}".strip(),
    }
    cells.insert(started[-1] if started else 0, note)
    notebook["cells"] = cells
