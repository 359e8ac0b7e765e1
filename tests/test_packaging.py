"""The interface is light, and each part imports only what it may."""

import re
import subprocess
import sys
from pathlib import Path

import labkit

ROOT = Path(__file__).parent.parent


def test_make_help_lists_the_targets():
    listing = subprocess.check_output(["make", "help"], cwd=ROOT, text=True)
    assert {"lab", "test", "course", "lint", "help"} <= set(re.findall(r"make (\w+)", listing))


def test_the_interface_loads_nothing_heavy():
    code = "import sys; from labkit import Job, connect, check_answer; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "labkit.cluster" in loaded
    assert not loaded & {"numba", "numpy", "matplotlib", "mpi4py", "ipywidgets"}
    assert all(getattr(labkit, name) for name in labkit.__all__)
