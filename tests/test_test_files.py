"""The tests' own files: what two of them share is in a helper module."""

import ast
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


def imported_test_files(source):
    """The test files, conftest included, that this code imports."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    parts = (part for name in names for part in name.split("."))
    return [part for part in parts if part.startswith("test_") or part == "conftest"]


def test_no_file_imports_a_test_file():
    found = {file.name: imported_test_files(file.read_bytes()) for file in TESTS.rglob("*.py")}
    assert {name: imports for name, imports in found.items() if imports} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from tests.test_form import shown",
        "from tests import conftest",
        "import tests.test_form",
        "from .test_form import shown",
        "def late():\n    from . import test_form",
    ],
)
def test_each_way_of_importing_one_is_seen(source):
    assert imported_test_files(source)
