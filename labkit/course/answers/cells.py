"""Read the cells of a notebook, even if its file is old, invalid or edited by hand."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from labkit.course.editions import Given, Json, fingerprint, given_in, text_of
from labkit.course.questions import answer_cell_id
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from labkit.model.lab_record import LAB_MIME_TYPE

MOST_CELLS = 5000
MOST_CHARACTERS = 10**6  # in all the cells of a notebook together
LARGEST_CELL = 100_000  # characters; a larger cell is pasted data, and is skipped

_ID = r"([0-9]{1,2})\.([0-9]+|[a-z]+)\b"
# A marker is a comment such as `# exercise 03.2`, which labels an answer cell. It must begin the
# cell, or be alone on its line. Anything else is only a remark about that exercise.
MARKER = re.compile(
    rf"(?mi)(?:\A\s*|^(?=#[ \t]*exercise[ \t]+\S+[ \t]*$))#[ \t]*exercise[ \t]+{_ID}"
)
_CELL_ID = re.compile(r"exercise-([0-9]{2})-(\w+)")
_CHECK = re.compile(rf"""check_answer\(["']{_ID}""")


class Unreadable(Exception):
    """A file cannot be graded. The message gives the reason, and then what to do."""


@dataclass(frozen=True)
class Cell:
    """The text of one cell, and the exercises that it is marked as answering."""

    source: str
    is_code: bool
    markers: frozenset[str]  # the ids in its markers, or else the one in the cell's id
    id: str = ""
    is_given: bool = False  # the notebook's record shows that the student has not changed it


@dataclass(frozen=True)
class Notebook:
    """What grading needs from a notebook's file."""

    cells: list[Cell]
    exercise_ids: set[str]  # of its answer cells and its check cells
    shown_as_passed: set[str]  # the ids that its saved outputs show as passed
    lab_records: list[dict[str, Any]] = field(default_factory=list)  # in its saved outputs
    has_outputs: bool = False
    version: int = 1  # of the lesson, as the metadata gives it
    since: dict[str, int] = field(default_factory=dict)  # the version that added an exercise, by id
    given: Given | None = None  # its record of what was handed out


def read_notebook(content: bytes) -> Notebook:
    """Read a notebook from the bytes of its file, or raise `Unreadable`.

    This does not use nbformat, which refuses or alters many files that still hold good answers.
    """
    decoded = _decode(content)
    stored = _stored_cells(decoded)
    if len(stored) > MOST_CELLS:
        raise Unreadable(f"It has over {MOST_CELLS:,} cells. Delete those that are not answers.")
    given = given_in(decoded)
    handed_out = set(given.cells.values() if given else ())
    cells = [cell for each in stored for cell in _cells_in(each, handed_out)]
    if len(cells) > MOST_CELLS or sum(len(cell.source) for cell in cells) > MOST_CHARACTERS:
        raise Unreadable(f"Its cells hold over {MOST_CHARACTERS:,} characters. Delete some.")
    ids = {i for cell in cells for i in (*cell.markers, *_ids(_CHECK, cell.source))}
    outputs = [_dict(output, "data") for cell in stored for output in _dicts(cell, "outputs")]
    verdicts = (_dict(data, VERDICT_MIME_TYPE) for data in outputs)
    about = _dict(_dict(decoded, "metadata"), "labkit")
    return Notebook(
        cells,
        ids,
        {str(each.get("exercise")) for each in verdicts if each.get("outcome") == "passed"},
        [_dict(data, LAB_MIME_TYPE) for data in outputs if LAB_MIME_TYPE in data],
        bool(outputs),
        about["version"] if _is_a_version(about.get("version")) else 1,
        {key: value for key, value in _dict(about, "since").items() if _is_a_version(value)},
        given,
    )


def read_lesson(lesson: Path) -> Notebook:
    """Read a lesson's own notebook, which is parsed only once."""
    return _read_once(lesson.read_bytes())


def cells_of(lesson: Path) -> list[Cell]:
    """Return the cells of a lesson's own notebook."""
    return read_lesson(lesson).cells


_read_once = functools.cache(read_notebook)


def marked_id(cell: Json) -> str | None:
    """Return the id that a cell should have, if it begins with a line `# exercise 03.2`."""
    found = cell.get("cell_type") == "code" and MARKER.match(text_of(cell))
    return answer_cell_id(f"{found[1]:0>2}.{found[2].lower()}") if found else None


def _is_a_version(value: object) -> bool:
    return type(value) is int and value >= 1


def _decode(content: bytes) -> Any:
    if not content.strip():
        raise Unreadable("The file is empty. Ask for it again.")
    try:
        return json.loads(content, strict=False)  # given bytes, json knows a byte-order mark
    except UnicodeDecodeError:
        raise Unreadable("It is not UTF-8 text. Ask for the file that Jupyter saved.") from None
    except json.JSONDecodeError as error:
        if not error.doc.lstrip().startswith("{"):
            raise Unreadable("It is not a notebook. Ask for the file that Jupyter saved.") from None
        raise Unreadable(
            f"It is cut off or damaged at line {error.lineno:,}. Ask for it again."
        ) from None
    except (RecursionError, ValueError):
        raise Unreadable("It is not a notebook. Ask for the file that Jupyter saved.") from None


def _dict(holder: Any, key: str) -> dict[str, Any]:
    """Return `holder[key]` if it is a dict, and otherwise an empty one."""
    item = holder.get(key) if isinstance(holder, dict) else None
    return item if isinstance(item, dict) else {}


def _dicts(holder: Any, key: str) -> list[dict[str, Any]]:
    """Return the dicts in the list `holder[key]`, ignoring anything of another type."""
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _stored_cells(notebook: Any) -> list[dict[str, Any]]:
    sheets = [notebook, *_dicts(notebook, "worksheets")]  # formats 2 and 3 have worksheets
    if cells := [cell for sheet in sheets for cell in _dicts(sheet, "cells")]:
        return cells
    raise Unreadable("It has no cells. Ask for the file that Jupyter saved.")


def _ids(pattern: re.Pattern[str], text: str) -> frozenset[str]:
    return frozenset(f"{lesson:0>2}.{part.lower()}" for lesson, part in pattern.findall(text))


def _cells_in(stored: dict[str, Any], handed_out: set[str]) -> Iterator[Cell]:
    """Yield a stored cell. If the student merged several answer cells, split them again."""
    source, is_code = text_of(stored), stored.get("cell_type", "code") == "code"
    if len(source) > LARGEST_CELL:
        return
    markers, cell_id = _ids(MARKER, source), str(stored.get("id", ""))[:64]
    if len(markers) < 2:
        is_given = bool(handed_out) and fingerprint(stored) in handed_out
        yield Cell(source, is_code, markers or _ids(_CELL_ID, cell_id), cell_id, is_given)
        return
    starts = [0, *(found.start() for found in MARKER.finditer(source)), len(source)]
    for start, end in pairwise(starts):
        yield Cell(source[start:end], is_code, _ids(MARKER, source[start:end]))
