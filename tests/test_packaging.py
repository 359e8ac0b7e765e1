"""The interface is light, and each part imports only what it may."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import labkit

ROOT = Path(__file__).parent.parent

VALUES = {"job", "units", "site", "records", "text", "toml_files", "preferences", "writing"}
MAY_USE = {
    **dict.fromkeys(VALUES, VALUES),
    "connection": VALUES,
    "schedulers": VALUES,
    "cards": VALUES,
    "advice": {*VALUES, "schedulers", "cards"},
    "montecarlo": set(),
    "ladder": {"montecarlo"},
    "practice": {"site", "writing"},
    "exercises": {*VALUES, "schedulers", "advice", "montecarlo", "cards"},
    "grading": {*VALUES, "exercises", "montecarlo", "cards", "lessons"},
}


def test_make_help_lists_the_targets():
    listing = subprocess.check_output(["make", "help"], cwd=ROOT, text=True)
    assert {"lab", "test", "course", "lint", "help"} <= set(re.findall(r"make (\w+)", listing))


def test_the_interface_loads_nothing_heavy():
    code = "import sys; from labkit import Job, connect, check_answer; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "labkit.cluster" in loaded
    assert not loaded & {"numba", "numpy", "matplotlib", "mpi4py", "ipywidgets"}
    assert all(getattr(labkit, name) for name in labkit.__all__)


def test_each_part_imports_only_what_it_may():
    wrong = []
    for file in (ROOT / "labkit").rglob("*.py"):
        part = file.relative_to(ROOT / "labkit").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if part in MAY_USE and isinstance(node, ast.ImportFrom):
                used = [f"{node.module}.{name.name}".split(".") for name in node.names]
                allowed = {part, "errors", "folders", *MAY_USE[part]}
                wrong += [
                    (file.name, u[1]) for u in used if u[0] == "labkit" and u[1] not in allowed
                ]
    assert wrong == []
