"""A notebook is graded again when anything that its checks or answers depend on has changed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.submissions import ANSWERS, answered, write_folder

ROOT = Path(__file__).parent.parent
EXTRA = """from labkit.exercises import OwnExercise
import rates
def check(answer, inputs):
    from units_of.time import HOUR
EXERCISES = [OwnExercise(id="02.a", name="a", kind="literal", points=1, question="?", check=check)]
"""
COURSE = {
    "course.toml": 'version = 1\nexercises = ["extra.py"]\n',
    "extra.py": EXTRA,
    "rates.py": "import prices\n",
    "prices.py": "",
    "units_of/time.py": "from . import minutes\nHOUR = 60\n",
    "units_of/minutes.py": "",
    "unused.py": "",
}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy of labkit with a course in it, whose class of one has been graded."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("labkit", "notebooks", "slurm_templates"):
        shutil.copytree(ROOT / name, folder / name)
    write_folder(folder, {name: text.encode() for name, text in COURSE.items()})
    write_folder(folder, {"class/a.ipynb": answered("02", None, dict.fromkeys(ANSWERS))})
    assert notebooks_run(folder) == 1
    return folder


def notebooks_run(clone):
    command = [sys.executable, "-m", "labkit", "grade", "class", "--json"]
    return json.loads(subprocess.check_output(command, cwd=clone))["checked"]


@pytest.mark.parametrize(
    ("file", "runs"),
    [
        ("labkit/model/units.py", 1),
        ("labkit/advice/explain/rules/shell.toml", 1),
        ("slurm_templates/job.sh.j2", 1),
        ("notebooks/checks/02_hardware.py", 1),
        ("notebooks/checks/script_requirements.py", 1),
        ("notebooks/checks/table.csv", 1),
        ("prices.py", 1),
        ("units_of/minutes.py", 1),
        ("pandas-9.9.dist-info/METADATA", 1),
        ("unused.py", 0),
    ],
)
@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_a_changed_file_grades_again_only_if_it_can_change_a_result(clone, file, runs):
    (clone / file).parent.mkdir(exist_ok=True)
    with (clone / file).open("a") as changed:
        changed.write("\n")
    assert notebooks_run(clone) == runs
