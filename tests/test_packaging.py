"""The two ways to install agree, a wheel is whole, and each part imports only what it may."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import yaml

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
    "practice": {"site"},
    "exercises": {*VALUES, "schedulers", "advice", "montecarlo", "cards"},
    "grading": {*VALUES, "exercises", "montecarlo", "cards", "lessons"},
}


def test_environment_yml_and_pyproject_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    python, pip, *packages = (package.replace("matplotlib-base", "matplotlib") for package in conda)
    assert packages == [package.partition(";")[0] for package in project["dependencies"]]
    assert (python.partition(",")[0], pip) == (f"python{project['requires-python']}", "pip")


def test_make_help_lists_the_targets():
    listing = subprocess.check_output(["make", "help"], cwd=ROOT, text=True)
    assert {"lab", "test", "course", "lint", "help"} <= set(re.findall(r"make (\w+)", listing))


def test_a_wheel_has_the_course_and_no_answers(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    leave_out = shutil.ignore_patterns(
        ".*", "build", "my-lessons", "grades", "submissions", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, source, ignore=leave_out)
    folders = ("labkit", "notebooks", "slurm_templates")
    files = [f.relative_to(source) for d in folders for f in (source / d).rglob("*") if f.is_file()]
    build = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", source]
    subprocess.run([sys.executable, *build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert packed == {f"labkit/{str(file).removeprefix('labkit/')}" for file in files}
    code = "from labkit.folders import course_folder; print(course_folder('notebooks'))"
    found = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=site,
        text=True,
        env=os.environ | {"PYTHONPATH": str(site)},
    )
    assert found.strip() == str(site / "labkit/notebooks")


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
