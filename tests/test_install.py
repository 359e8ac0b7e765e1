"""A wheel is whole and works with no network, the lock files hold, and tidying up loses nothing."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from labkit import practice
from labkit.practice import processes
from labkit.practice.state import State
from tests import course
from tests.answer import write_answered
from tests.commands import run_here, run_labkit
from tests.sample_jobs import submit
from tests.solutions import model_answers

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOLDERS = ("labkit", "notebooks", "slurm_templates")
# Less the older versions for Intel Macs, which conda finds by itself.
DEPENDENCIES = [each for each in PROJECT["dependencies"] if "== 'darwin'" not in each]


def conda_packages(file):
    listed = yaml.safe_load((ROOT / file).read_text())["dependencies"]
    return [package.replace("matplotlib-base", "matplotlib") for package in listed]


def test_environment_yml_and_pyproject_agree():
    python, pip, *packages = conda_packages("environment.yml")
    assert packages == [package.partition(";")[0] for package in DEPENDENCIES]
    assert (python.partition(",")[0], pip) == (f"python{PROJECT['requires-python']}", "pip")


@pytest.mark.parametrize("lock", ["lock/requirements.txt", "lock/environment.yml"])
def test_a_lock_file_holds_an_allowed_version_of_everything(lock):
    lines = (ROOT / lock).read_text().splitlines()[1:] if "txt" in lock else conda_packages(lock)
    pins = [re.match(r"([\w.-]+)==(\S+)", line).groups() for line in lines]
    for wanted in map(Requirement, DEPENDENCIES):
        versions = [v for name, v in pins if canonicalize_name(name) == wanted.name]
        assert versions and all(v in wanted.specifier for v in versions), f"{wanted}: make lock"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The folder into which a wheel of this checkout was unpacked, and what it was built from."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in (*FOLDERS, "tests", "docs", "lock", "hosting", ".devcontainer"):
        leave_out = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(ROOT / name, source / name, ignore=leave_out)
    for name in ("pyproject.toml", "README.md", "LICENSE", "Makefile", "environment.yml"):
        shutil.copy(ROOT / name, source)
    for name in ("Dockerfile", ".dockerignore", "compose.yaml"):
        shutil.copy(ROOT / name, source)
    files = [f.relative_to(source) for d in FOLDERS for f in (source / d).rglob("*") if f.is_file()]
    build = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "."]
    subprocess.run([sys.executable, *build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("*.whl"))) as archive:
        archive.extractall(site)
    return site, files


@pytest.mark.slow
def test_a_wheel_has_the_course_and_the_licence_and_no_answers(wheel):
    site, files = wheel
    packed = [f for f in (site / "labkit").rglob("*") if f.is_file() and f.suffix != ".pyc"]
    kit = {f for f in packed if f.is_relative_to(site / "labkit/kit")}
    assert set(packed) - kit == {site / "labkit" / str(f).removeprefix("labkit/") for f in files}
    assert sorted(path.suffix for path in site.iterdir()) == ["", ".dist-info"]
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
    texts = [file.read_text(encoding="utf-8") for file in packed if file.suffix != ".png"]
    texts += [cell.source for f in site.rglob("*.ipynb") for cell in course.read(f).cells]
    everything = "".join(texts)
    assert not [key for key, answer in model_answers().items() if answer in everything]


@pytest.mark.slow
def test_a_wheel_makes_the_same_handout_as_a_clone(wheel, folder):
    made = []
    for place, path in (("a", str(wheel[0])), ("b", str(ROOT))):
        file = f"{place}/course.toml"
        for words in (["new-course", place], ["handout", "--course", file]):
            assert run_labkit(*words, PYTHONPATH=path).returncode == 0
        with zipfile.ZipFile("handout.zip") as archive:
            made.append({name: archive.read(name) for name in archive.namelist()})
    assert made[0].keys() == made[1].keys()
    assert made[0] == made[1]
    where = [sys.executable, "-c", "import labkit; print(labkit.__file__)"]
    found = subprocess.check_output(where, env=os.environ | {"PYTHONPATH": str(wheel[0])})
    assert found.startswith(bytes(wheel[0]))


@pytest.mark.needs("bubblewrap")
def test_the_main_job_runs_from_a_wheel_with_no_network(wheel, practice_cluster, folder):
    unpacked = folder / "home/practice/programs"
    if (downloaded := Path(practice_cluster.folder, "programs")).exists():
        shutil.copytree(downloaded, unpacked, symlinks=True)
    write_answered("answered", "02")
    offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    offline += ["--unshare-pid", "--proc", "/proc"]  # so that a failure leaves no daemon
    said = subprocess.check_output(
        [*offline, sys.executable, ROOT / "tests/main_job.py", *Path("answered").iterdir()],
        env=os.environ | {"PYTHONPATH": str(wheel[0]), "LABKIT_HOME": str(folder / "home")},
        text=True,
        timeout=400,
    )
    assert f"The main job ran from {wheel[0] / 'labkit'}" in said


def test_init_after_an_upgrade_adds_the_new_lessons_and_touches_no_other(folder):
    write_answered(folder, *(f"{number:02}" for number in range(8)))
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}
    assert f"{len(course.LESSONS) - 8} copied, 8 already there" in run_here("init", folder).stdout
    assert before == {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in before}
    assert sorted(f.name for f in folder.glob("*.ipynb")) == [f.name for f in course.LESSONS]
    assert (folder / "figures/13-halo.svg").is_file()


def test_uninstall_waits_for_jobs(local):
    submit(local, "--hold", "true")
    result = run_here("uninstall")
    assert (result.returncode, "still has jobs" in result.stderr) == (1, True)
    assert practice.status().running


@pytest.mark.parametrize("daemon", ["sshd", "slurmctld"])
def test_uninstall_waits_for_jobs_while_a_daemon_is_dead(local, daemon):
    job = submit(local, "", "sleep 300").wait_until_started()
    processes.stop([State.load().daemons[daemon]], with_children=False)
    try:
        assert run_here("uninstall").returncode == 1
    finally:
        practice.up()
    assert [each.state for each in local.jobs() if each.id == job.id] == ["RUNNING"]


def test_a_practice_folder_of_the_users_own_is_left_alone(folder, monkeypatch):
    monkeypatch.setenv("LABKIT_HOME", str(folder))
    (mine := folder / "practice/bin/mine").parent.mkdir(parents=True)
    mine.touch()
    assert "did not make" in run_here("cluster", "up").stderr
    assert run_here("uninstall").returncode == 0
    assert [path for path in folder.rglob("*") if path.is_file()] == [mine]


@pytest.mark.slow
def test_make_uninstall_removes_downloads_and_leaves_work(folder):
    work = ["my-lessons/01_ssh.ipynb", "home/sites/uni.toml", "home/jobs/uni/12.json"]
    work += ["home/practice/home/labkit/result.txt", "home/practice/scratch/cpu1/result.txt"]
    work += ["home/compiled/my-program", "home/compiled/0123456789abcdef/my.o"]
    ours = ["home/practice/programs/slurmd", "home/compiled/fedcba9876543210/a/loop.nbi"]
    for name in [*work, *ours, "home/practice/lock", ".venv/.course"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / ".venv/bin").mkdir()
    (folder / ".venv/bin/python").write_text('#!/bin/sh\nexec "$OUR_PYTHON" "$@"\n')
    (folder / ".venv/bin/python").chmod(0o755)
    variables = {"LABKIT_HOME": str(folder / "home"), "OUR_PYTHON": sys.executable}
    shutil.copy(ROOT / "Makefile", folder)
    subprocess.run(["make", "uninstall"], env=os.environ | variables, check=True)
    assert all((folder / name).read_text() == name for name in work)
    gone = (".venv", "home/practice/programs", "home/compiled/fedcba9876543210")
    assert not any((folder / name).exists() for name in gone)
    assert run_labkit("uninstall", LABKIT_HOME=str(folder / "never used")).returncode == 0
