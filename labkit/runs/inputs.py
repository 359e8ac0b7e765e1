"""The files that a notebook's run takes along. They are copied, so later edits do not affect it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit.connection.copying import copy_files
from labkit.errors import BadInput
from labkit.model.job import check_file_name

RUNS = "runs"
MOST_BYTES_UNASKED = 100 * 10**6

_IN_QUOTES = re.compile(r"""["']([^"'\n]{1,200})["']""")
_IMPORTED = re.compile(r"(?m)^[ \t]*(?:import|from|%run) +(\w+)")


def place_of(notebook: Path) -> Path:
    """The notebook's folder, relative to the current one. It runs there, as it does in Jupyter."""
    folder = notebook.resolve().parent
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else Path()


def named_in(notebook: Any, values: Iterable[Any], place: Path) -> list[str]:
    """Names that may be files which the notebook needs: its quoted texts, and its imports."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    texts = [*_IN_QUOTES.findall(code), *(f"{name}.py" for name in _IMPORTED.findall(code))]
    names = set()
    for text in [*texts, *(value for value in values if isinstance(value, str))]:
        with suppress(ValueError):
            names.add(check_file_name((place / text).as_posix()))
    return sorted(name for name in names if len(name.encode(errors="replace")) < 250)


def existing_files(names: list[str]) -> Iterator[str]:
    """Those of the names that are files and not hidden, up to 100 MB in all."""
    room = MOST_BYTES_UNASKED
    for file in map(Path, names):
        is_hidden = any(part.startswith(".") for part in file.parts)  # such as .env, with its keys
        if not is_hidden and file.is_file() and (size := file.stat().st_size) <= room:
            room -= size
            yield file.as_posix()


def check_inputs(names: Iterable[str]) -> None:
    """Raise BadInput if an input that the user named cannot be sent."""
    for name in names:
        if name == RUNS:
            raise BadInput(f"{RUNS} would hold a copy of itself. Name the files in it.")
        if not Path(name).exists():
            raise BadInput(f"The input {name!r} was not found in {Path.cwd()}. Check its name.")


def copy_inputs(names: Iterable[str], may_write: Iterable[str], target: Path) -> None:
    """Copy the inputs into `target`, and make the folders for the files that it `may_write`."""
    target.mkdir()
    for name in may_write:
        if Path(name).parent.is_dir():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
    copy_files(Path(), names, target)
