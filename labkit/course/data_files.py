"""Find the data that a file of exercises reads, such as the inputs of hidden tests."""

import ast
import os
from pathlib import Path

from labkit.exercises.local_imports import with_helpers


def files_in(folder: Path) -> list[Path]:
    """List every file below a folder, except Python's compiled copies and hidden files."""
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [folder / p for p in paths if not any(n.startswith((".", "__pyc")) for n in p.parts)]


def with_data(file: Path) -> dict[str, Path]:
    """Find a Python file, its helpers and their data, by their paths from its folder.

    Data is a file or folder beside one of them whose name begins a string in it, as `cases` does in
    `HERE / "cases/1.txt"`. Other files are left out, since that folder may hold a whole class.
    """
    found = with_helpers(file)
    for source in list(found.values()):
        names = {os.path.normpath(text).partition("/")[0] for text in _strings_in(source)}
        for path in sorted(each for each in source.parent.glob("[!.]*") if each.name in names):
            data = [path] if path.is_file() else files_in(path)
            found |= {each.relative_to(file.parent).as_posix(): each for each in data}
    return found


def _strings_in(source: Path) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(source.read_bytes()))
    except (SyntaxError, ValueError):  # running the file reports this, with the line
        return []
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
