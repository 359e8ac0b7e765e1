"""Record in a notebook what its student was given, so that later changes can be told apart.

The record is in the notebook's own metadata. It therefore stays true when the file is copied or
uploaded, or when JupyterLab saves an older state over an update.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

VERSION = 1
EARLIER = "earlier-versions"  # the folder in which an update keeps what it replaces

Json = dict[str, Any]  # a notebook or a cell, as it is stored
NAME_LINE = re.compile(r"(?m)^student *=.*")


@dataclass(frozen=True)
class Given:
    """The fingerprints of a lesson as it was handed out."""

    cells: dict[str, str] = field(default_factory=dict)  # by id, in their order
    exercises: dict[str, str] = field(default_factory=dict)  # of each question and its blank
    edition: str = ""  # of the whole lesson, apart from its points
    version: int = VERSION

    def stored(self) -> Json:
        """Return this as it is stored. The cells are a list, because Jupyter sorts a dict."""
        return vars(self) | {"cells": [f"{key} {value}" for key, value in self.cells.items()]}


def given_in(notebook: Json) -> Given | None:
    """Read a notebook's record. It has none if it is from the first release, or was edited."""
    try:
        stored = notebook["metadata"]["labkit"]["given"]
        if stored["version"] != VERSION:
            return Given(version=int(stored["version"]))
        cells = dict(each.split(" ") for each in stored["cells"])
        return Given(cells, dict(stored["exercises"]), str(stored["edition"]))
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def digest(*things: object) -> str:
    """Return a short text that changes when any of these does."""
    return hashlib.sha256(json.dumps(things, sort_keys=True).encode()).hexdigest()[:12]


def fingerprint(cell: Json) -> str:
    """Identify what a cell says. Its outputs do not count, nor does the student's name."""
    text = NAME_LINE.sub("", text_of(cell), 1) if has_tag(cell, "parameters") else text_of(cell)
    return digest(cell.get("cell_type"), text.rstrip(), cell.get("attachments") or {})


def with_unique_ids(cells: list[Json]) -> list[Json]:
    """Give an id to each cell that has none, or has another's."""
    taken: set[str] = set()
    unique = []
    for cell in cells:
        key = cell.get("id") or fingerprint(cell)
        while key in taken:
            key = digest(key)
        taken.add(key)
        unique.append(cell | {"id": key})
    return unique


def has_tag(cell: Json, tag: str) -> bool:
    """Say whether a cell has this tag in its metadata."""
    match cell.get("metadata"):
        case {"tags": list(tags)}:
            return tag in tags
    return False


def text_of(cell: Json) -> str:
    """Return a cell's source as one text, however it was stored."""
    text = cell.get("source") or cell.get("input") or ""
    if isinstance(text, list):
        lines = [line for line in text if isinstance(line, str)]
        # Format 2 stores its lines without their ends.
        text = ("" if any(line.endswith(("\n", "\r")) for line in lines) else "\n").join(lines)
    whole = str(text).encode(errors="replace").decode()  # JSON can hold half of an emoji
    return re.sub(r"\r\n?", "\n", whole).lstrip("\ufeff")


def is_current_format(notebook: Any) -> bool:
    """Say whether this has the shape that Jupyter saves, as far as labkit relies on it."""
    match notebook:
        case {"cells": [_, *_] as cells, "metadata": dict()}:
            return all(
                isinstance(cell, dict)
                and cell.get("cell_type") in ("code", "markdown", "raw")
                and isinstance(cell.get("metadata", {}), dict)
                and isinstance(cell.get("id", ""), str)
                for cell in cells
            )
    return False


def notebook_bytes(notebook: Json) -> bytes:
    """Return a notebook's file."""
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")  # which is also JSON's way for half an emoji
