"""Run a course's Python file, which may import helper modules that lie beside it.

Helpers are visible only while the file runs. So two courses can each have a `helpers.py`, and
neither is confused with a student's file of that name.
"""

import ast
import functools
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def with_helpers(file: Path) -> dict[str, Path]:
    """Find a Python file's helpers: all that it imports from its folder, directly or indirectly.

    The result holds the file itself too. Its keys are paths from that folder.
    """
    found = [Path(file.name)]
    for each in found:  # the list grows as helpers are found
        for level, module in _imports_in((file.parent / each).read_bytes()):
            # A relative import, with `level` dots in front, starts from the importer's package.
            start = each.parents[level - 1] if 0 < level <= len(each.parents) else Path()
            for path in _possible_files(start, module):
                if path not in found and (file.parent / path).is_file():
                    found.append(path)
    return {path.as_posix(): file.parent / path for path in found}


@functools.cache
def _imports_in(source: bytes) -> list[tuple[int, str]]:
    """List each dotted name that this source imports, even inside a function, with its level."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # running the file reports this, with the line
        return []
    imports = []
    for node in _statements_in(tree):
        if isinstance(node, ast.Import):
            imports += [(0, each.name) for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{each.name}") for each in node.names]
    # A course is often kept in a clone of labkit, where labkit/ lies beside its files.
    return [(level, name) for level, name in imports if name.partition(".")[0] != "labkit"]


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at every depth. `ast.walk` would also visit each expression, slowly."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements_in(child)


def _possible_files(start: Path, module: str) -> Iterator[Path]:
    """Yield the files that `import a.b` may run: a.py, a/__init__.py, a/b.py and so on."""
    for name in module.strip(".").split("."):
        yield start / f"{name}.py"
        yield (start := start / name) / "__init__.py"


def run_file(file: Path) -> dict[str, Any]:
    """Return the names that a Python file defines. It runs again only if it or a helper changed."""
    sources = tuple((name, path.read_bytes()) for name, path in with_helpers(file).items())
    return _run_file(file.absolute(), sources)


@functools.cache
def _run_file(file: Path, sources: tuple[tuple[str, bytes], ...]) -> dict[str, Any]:
    helpers = {name.partition("/")[0].removesuffix(".py") for name, _ in sources[1:]}
    with _importing_from(file.parent, helpers):
        return runpy.run_path(str(file))


@contextmanager
def _importing_from(folder: Path, helpers: set[str]) -> Iterator[None]:
    """Make `import` find these helpers in `folder`, only until the `with` block ends."""

    def forget_helpers() -> dict[str, Any]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in helpers]
        sys.path_importer_cache.pop(str(folder), None)  # its list of files may be out of date
        return {name: sys.modules.pop(name) for name in names}

    namesakes = forget_helpers()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        forget_helpers()
        sys.modules.update(namesakes)
