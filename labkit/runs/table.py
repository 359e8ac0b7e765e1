"""A sweep's table: what each notebook found, as CSV and for a terminal."""

import re
from typing import Any

from labkit.text import as_text, csv_text

COLLECTED_MIME_TYPE = "application/vnd.labkit.collected+json"
_LAST = ("state", "seconds", "error")


def as_columns(values: dict[str, Any]) -> dict[str, Any]:
    """Add _ to a name such as `seconds`, which the table uses for a column of its own."""
    return {f"{name}_" if name in ("point", *_LAST) else name: v for name, v in values.items()}


def values_in(notebook: dict[str, Any], collects: bool) -> dict[str, Any]:
    """The variables that were to be collected, or else the last line that the notebook showed."""
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    for output in reversed(outputs):
        data = output.get("data", {})
        if COLLECTED_MIME_TYPE in data:
            return dict(data[COLLECTED_MIME_TYPE])
        if not collects and (
            output["output_type"] == "execute_result" or output.get("name") == "stdout"
        ):
            text = "".join(output.get("text") or data.get("text/plain", ""))
            return {"result": text.strip().rpartition("\n")[2][:1000]}
    return {}


def _cells(rows: list[dict[str, Any]]) -> list[list[Any]]:
    found = dict.fromkeys(name for row in rows for name in row)
    names = [*(name for name in found if name not in _LAST), *_LAST]
    return [names, *([row.get(name, "") for name in names] for row in rows)]


def csv_table(rows: list[dict[str, Any]]) -> str:
    """The table as CSV, with text that a spreadsheet will not take for a formula."""

    def safe(cell: Any) -> Any:
        is_words = isinstance(cell, str) and not re.fullmatch(r"-[0-9.e+-]+", cell)
        return as_text(cell) if is_words else cell

    return csv_text(map(safe, row) for row in _cells(rows))


def plain_table(rows: list[dict[str, Any]]) -> str:
    """The table in aligned columns, for a terminal."""
    cells = [[str(cell)[:60] for cell in row] for row in _cells(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
