"""Every dotted name in the manual and the lessons works after a bare `import labkit`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sampling import sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "docs/python.md", ROOT / "docs/instructors.md", *ROOT.glob("notebooks/*.ipynb")]
TEXT = "".join(page.read_text() for page in PAGES)
NAMES = sorted(set(re.findall(r"\blabkit(?:\.\w+){2,}", TEXT)))


def run_after_importing_labkit(code):
    """Run `code` in a new Python, where no other test has imported anything."""
    command = [sys.executable, "-c", f"import sys, labkit; {code}"]
    variables = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    return subprocess.run(command, capture_output=True, text=True, env=variables)


def test_the_names_are_found():
    assert {"labkit.exercises.Mistake", "labkit.montecarlo.with_cuda"} <= set(NAMES)


@pytest.mark.parametrize("name", sample(NAMES, 3))
def test_a_documented_name_needs_no_import_of_its_own(name):
    result = run_after_importing_labkit(name)
    assert result.returncode == 0, result.stderr


def test_importing_labkit_loads_none_of_its_modules():
    loaded = run_after_importing_labkit("print(*sys.modules)").stdout.split()
    assert [name for name in loaded if name.startswith("labkit")] == ["labkit"]


@pytest.mark.parametrize("name", ["labkit.exercise", "labkit.__main__", "labkit.montecarlo.with_c"])
def test_another_name_is_an_attribute_error(name):
    assert "AttributeError: labkit" in run_after_importing_labkit(name).stderr
