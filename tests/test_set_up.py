"""lock/install.sh with the real pip and uv, on a tiny project in place of the course."""

import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.commands import ROOT
from tests.stand_in_programs import stand_in
from tests.waiting import eventually

pytestmark = pytest.mark.network

IMPORTED = ("numba", "matplotlib/pyplot", "labkit/cli/lessons", "jupyterlab/labapp")
IMPORTED += ("ipykernel/kernelapp", "ipywidgets")
PROJECT = """\
[project]
name = "tiny"
version = "1"
dependencies = [{}]
optional-dependencies.torch = ["torch"]
[tool.setuptools]
packages = []
"""


@pytest.fixture
def kit(folder):
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copytree(ROOT / "lock", "lock")
    Path("pyproject.toml").write_text(PROJECT.format(""))
    for module in IMPORTED:
        Path(module).parent.mkdir(parents=True, exist_ok=True)
        Path(f"{module}.py").touch()
    with zipfile.ZipFile("torch-2.9-py3-none-any.whl", "w") as wheel:
        wheel.writestr("torch.py", "")
        wheel.writestr("torch-2.9.dist-info/METADATA", "Name: torch\nVersion: 2.9\n")
        wheel.writestr("torch-2.9.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("torch-2.9.dist-info/RECORD", "")
    return folder


def make(*words, run=subprocess.run, **options):
    variables = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    command = ["make", "CONDA=", "ARGS=", f"PYTHON={sys.executable}", *words]
    return run(command, env=variables, stdout=-1, stderr=subprocess.STDOUT, text=True, **options)


def has_torch():
    return subprocess.run([".venv/bin/python", "-c", "import torch"]).returncode == 0


def test_a_fallback_a_failed_rebuild_a_killed_one_and_a_good_one(kit, tmp_path):
    conda = stand_in(
        tmp_path / "bin", "conda", 'mkdir "$4"; echo CondaToSNonInteractiveError; exit 1'
    )
    first = make("torch", f"CONDA={conda}", "ARGS=./torch-2.9-py3-none-any.whl")
    assert "Trying plain Python instead" in first.stdout and has_torch(), first.stdout

    Path("pyproject.toml").write_text(PROJECT.format('"pip<0"'))
    failed = make(".venv/.course")
    assert failed.returncode and "earlier environment is back" in failed.stdout and has_torch()

    Path("pyproject.toml").write_text(PROJECT.format(" "))
    with make(".venv/.course", run=subprocess.Popen, start_new_session=True) as killed:
        eventually(lambda: Path(".venv.earlier").exists() and Path(".venv/bin").exists())
        os.killpg(killed.pid, signal.SIGKILL)
    again = make(".venv/.course")
    assert (again.returncode, "Adding PyTorch 2.9" in again.stdout, has_torch()) == (0, True, True)
    assert [path.name for path in kit.glob(".venv*")] == [".venv"]


def test_uninstall_does_not_pass_over_a_cluster_that_it_cannot_stop(kit, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(kit / "home"))
    for name in (".venv/half-built", "home/practice/state.json"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text('{"daemons": {"munged": {"pid": 99999999, "birth": ""}}}')
    assert make("uninstall", "PYTHON=no-such-python").returncode
    assert Path(".venv/half-built").exists()
