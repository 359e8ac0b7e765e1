"""The files that a notebook's run takes along. They are copied, so later edits do not affect it.

No reading of the code can tell all that a notebook will open. So the rule is its whole folder, up
to a size, and the user is told what stays behind.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from labkit.connection.copying import copy_files
from labkit.errors import BadInput
from labkit.model.job import check_file_name

RUNS = "runs"
MOST_BYTES_UNASKED = 100 * 10**6
MOST_FILES_UNASKED = 2000
TOO_MUCH = "it does not fit in 100 MB and 2,000 files"

_NOBODY_MISSES = re.compile(r"__pycache__|\.(ipynb_checkpoints|git|DS_Store|labkit.*)")
_IN_QUOTES = re.compile(r"""["']([^"'\n]{1,200})["']""")
_IMPORTED = re.compile(r"(?m)^[ \t]*(?:import|from|%run) +(\w+)")
_IS_MISSING = re.compile(
    r"(?i)not ?found|no such|no module named|does not exist|cannot (open|find)"
)


@dataclass
class Inputs:
    """What goes along unasked, and what does not. A name is a path below the current folder."""

    names: list[str] = field(default_factory=list)  # of whole files and folders
    sources: dict[str, Path] = field(default_factory=dict)  # everything in them
    left_out: dict[str, str] = field(default_factory=dict)  # each with the reason
    size: int = 0

    def take(self, name: str, sources: dict[str, Path]) -> None:
        """Take a file or a folder whole, or not at all. Half of a data set gives a wrong result."""
        new = {part: path for part, path in sources.items() if part not in self.sources}
        size = self.size + _size_of(new)
        if size > MOST_BYTES_UNASKED or len(self.sources) + len(new) > MOST_FILES_UNASKED:
            self.left_out[name] = TOO_MUCH
        elif new:
            self.names = [each for each in self.names if each not in sources] + [name]
            self.sources, self.size = self.sources | new, size


def place_of(notebook: Path) -> Path:
    """The notebook's folder, relative to the current one. It runs there, as it does in Jupyter."""
    folder = notebook.resolve().parent
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else Path()


def named_in(notebook: Any, values: Iterable[Any], place: Path) -> list[str]:
    """Names that may be files which the notebook needs: its quoted texts, and its imports."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    texts = [*_IN_QUOTES.findall(code), *(f"{name}.py" for name in _IMPORTED.findall(code))]
    return _as_names([*texts, *(value for value in values if isinstance(value, str))], place)


def _as_names(texts: Iterable[str], place: Path) -> list[str]:
    names = set()
    for text in texts:
        with suppress(ValueError):
            names.add(check_file_name(Path(os.path.normpath(place / text)).as_posix()))
    return sorted(name for name in names if len(name.encode(errors="replace")) < 250)


def choose_inputs(
    notebook: Path, named: list[str], skipped: set[str], whole_folder: bool
) -> Inputs:
    """First the files that the notebook names, and then its folder, from the smallest part up."""
    inputs, place = Inputs(), place_of(notebook)
    for file in (Path(name) for name in named if Path(name).is_file()):
        if any(part.startswith(".") for part in file.parts):
            inputs.left_out[file.as_posix()] = "it is hidden"
        else:
            inputs.take(file.as_posix(), {file.as_posix(): file})
    parts = {}
    for path in sorted(notebook.resolve().parent.iterdir()) if whole_folder else ():
        name = (place / path.name).as_posix()
        if name not in {*skipped, "executed.ipynb"} and path != notebook.resolve():
            parts[name] = _first_files(_walk(path, name, inputs.left_out))
    for name in sorted(parts, key=lambda name: _size_of(parts[name])):
        inputs.take(name, parts[name])
    return inputs


def _walk(path: Path, name: str, left_out: dict[str, str]) -> Iterator[tuple[str, Path]]:
    """A file, or a folder and all in it, less what should not travel."""
    if _NOBODY_MISSES.fullmatch(path.name) or (path.name == RUNS and any(path.glob("*/run.json"))):
        return
    if why := _why_not(path):
        left_out[name.encode(errors="replace").decode()] = why
        return
    yield name, path
    for child in sorted(path.iterdir()) if path.is_dir() else ():
        yield from _walk(child, f"{name}/{child.name}", left_out)


def _why_not(path: Path) -> str:
    if path.name.startswith("."):  # such as .env, with its keys
        return "it is hidden"
    if not path.name.isprintable():
        return "its name cannot be sent"
    if not os.access(path, os.R_OK | (os.X_OK * os.path.isdir(path))):  # noqa: PTH112
        return "it cannot be read"
    if not path.is_dir():
        return "" if path.is_file() else "it is no plain file"
    if path.is_symlink() and any(
        up.resolve().is_relative_to(path.resolve()) for up in path.parents
    ):
        return "it links to a folder around it"
    is_installed = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
    return "it is a Python environment" if is_installed else ""


def _first_files(found: Iterator[tuple[str, Path]]) -> dict[str, Path]:
    """Stop just past the limit, so that a huge folder is never read to its end."""
    return dict(pair for pair, _ in zip(found, range(MOST_FILES_UNASKED + 1), strict=False))


def _size_of(sources: dict[str, Path]) -> int:
    return sum(path.stat().st_size for path in sources.values() if path.is_file())


def check_inputs(names: Iterable[str]) -> None:
    """Raise BadInput if an input that the user named cannot be sent."""
    for name in names:
        if name == RUNS:
            raise BadInput(f"{RUNS} would hold a copy of itself. Name the files in it.")
        if not Path(name).exists():
            raise BadInput(f"The input {name!r} was not found in {Path.cwd()}. Check its name.")


def copy_inputs(asked: Iterable[str], unasked: Inputs, may_write: list[str], target: Path) -> None:
    """Copy the inputs into `target`, and make the folders for the files that it `may_write`."""
    target.mkdir()
    for name in [*(name for name in may_write if Path(name).parent.is_dir()), *unasked.sources]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
    copy_files(Path(), asked, target)
    for name, source in unasked.sources.items():
        if source.is_dir():
            (target / name).mkdir(exist_ok=True)
        elif not (target / name).exists():
            shutil.copy(source, target / name)


def left_behind(error: str, place: Path, here: Path, sent: Path) -> list[str]:
    """What an error says is missing, if it lies beside the notebook and was not sent."""
    words = re.findall(r"'([^']+)'", error) + error.rstrip(".").split()
    if module := re.search(r"No module named '([\w.]+)'", error):
        words = [module[1].replace(".", "/") + ending for ending in ("", ".py")]
    names = _as_names(words, place) if _IS_MISSING.search(error) else []
    return [name for name in names if (here / name).exists() and not (sent / name).exists()]
