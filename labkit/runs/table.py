"""A sweep's table: what each notebook found, as CSV and for a terminal."""

import csv
import io
import re
from typing import Any

from labkit.text import as_text

COLLECTED_MIME_TYPE = "application/vnd.labkit.collected+json"


def values_in(notebook: dict[str, Any]) -> dict[str, Any]:
    """The variables that were to be collected, or else the last line that the notebook showed."""
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    for output in reversed(outputs):
        data = output.get("data", {})
        if COLLECTED_MIME_TYPE in data:
            return dict(data[COLLECTED_MIME_TYPE])
        if output["output_type"] == "execute_result" or output.get("name") == "stdout":
            text = "".join(output.get("text") or data.get("text/plain", ""))
            return {"result": text.strip().rpartition("\n")[2][:1000]}
    return {}


def _cells(rows: list[dict[str, Any]]) -> list[list[Any]]:
    last = ("state", "seconds", "error")
    names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda n: n in last)
    return [names, *([row.get(name, "") for name in names] for row in rows)]


def csv_text(rows: list[dict[str, Any]]) -> str:
    def safe(cell: Any) -> Any:
        is_words = isinstance(cell, str) and not re.fullmatch(r"-[0-9.e+-]+", cell)
        return as_text(cell) if is_words else cell

    text = io.StringIO()
    csv.writer(text).writerows([map(safe, row) for row in _cells(rows)])
    return text.getvalue()


def plain_table(rows: list[dict[str, Any]]) -> str:
    cells = [[str(cell)[:60] for cell in row] for row in _cells(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
