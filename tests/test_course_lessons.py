"""The course file's `lessons`, in the notebook, the grader, the handout and Gradescope's zip."""

import json
import os
import subprocess
import sys
import zipfile
from functools import partial

import pytest

import labkit
from labkit.site_setup.install import _write_wheel
from tests.commands import run_here
from tests.grading import refusal, rows_of
from tests.own_lesson import BLANK, LESSONS, RIGHT, heat_lesson, write_course
from tests.submissions import answered, write_folder

CHECKS = "mine/checks/20_heat.py"


@pytest.fixture
def course(folder):
    return write_course(folder)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def mean(*numbers):
    return sum(numbers) / len(numbers)


def test_the_grader_marks_the_listed_lessons_in_their_order(course, grade_here):
    files = {
        "ann/a.ipynb": answered("03"),
        "ann/b.ipynb": heat_lesson(RIGHT),
        "bob/b.ipynb": heat_lesson(RIGHT.replace("/ 3", "")),
        "cat/a.ipynb": answered("02"),
    }
    graded = grade_here(write_folder(course / "class", files))
    assert graded.scores == [
        ("ann", "20", "2"),
        ("ann", "03", "10"),
        ("bob", "20", "0"),
        ("cat", "", ""),
    ]
    assert list(graded.points["ann"])[:2] == ["exercise 20.1", "exercise 03.1"]
    assert "no exercise of this course" in graded.row("cat")["status"]
    assert "Choose from 20, 03." in refusal("grade", "class", "--lesson", "02")


def test_the_sandbox_gets_a_harness_and_nothing_else_of_the_course(course, grade_here):
    harness = "def as_tuple(function, *numbers):\n    return function(tuple(numbers))\n"
    (course / "mine/checks/passing.py").write_text(harness)
    edit(course / CHECKS, "import physics", "from passing import as_tuple")
    edit(course / CHECKS, "points=2,", "points=2, harness=as_tuple,")
    right = "def next_temperature(three):\n    {}\n    return sum(three) / 3"
    probes = {
        "right": "assert type(three) is tuple",
        "checks": f"open({str(course / CHECKS)!r})",
        "copies": "import os; assert any('20_heat.py' in each[2] for each in os.walk('/tmp'))",
    }
    files = {f"{name}.ipynb": heat_lesson(right.format(probe)) for name, probe in probes.items()}
    graded = grade_here(write_folder(course / "class", files))
    assert graded.scores == [("checks", "20", "0"), ("copies", "20", "0"), ("right", "20", "2")]
    assert "FileNotFoundError" in graded.feedback("checks")


def test_an_author_checks_an_answer_beside_the_notebook(course, monkeypatch):
    monkeypatch.chdir(course / "mine")
    assert labkit.check_answer("20.1", mean).outcome == "passed"
    assert labkit.check_answer("03.2", mean).outcome == "wrong"
    edit(course / CHECKS, "/ 3", "/ 30")
    assert labkit.check_answer("20.1", mean).outcome == "wrong"


def test_a_helper_and_a_students_module_of_the_same_name_stay_apart(course, monkeypatch):
    monkeypatch.chdir(course / "mine")
    monkeypatch.setitem(sys.modules, "physics", os)
    edit(course / CHECKS, "import physics", "from physics import CONDUCTIVITY")
    assert labkit.check_answer("20.1", mean).outcome == "passed"
    assert sys.modules["physics"] is os


@pytest.mark.slow
def test_the_handout_has_those_lessons_and_their_checks_work_in_a_students_folder(course):
    assert run_here("handout").returncode == 0
    zipfile.ZipFile("handout.zip").extractall(course)
    kit = course / "cluster-course"
    subprocess.run([sys.executable, "-m", "labkit", "init", "work"], cwd=kit, check=True)
    names = sorted(file.name for file in (kit / "work").iterdir())
    assert names == ["00_start.ipynb", "03_sequential.ipynb", "20_heat.ipynb", "figures"]
    assert "### Exercise 20.1 (2 points)" in (kit / "work/20_heat.ipynb").read_text()
    checks = {file.name for file in (kit / "notebooks/checks").iterdir()}
    assert not checks & {"02_hardware.py", "model_answers.py"}
    program = (
        f"{RIGHT}\nfrom labkit import check_answer\n"
        "print(check_answer('20.1', next_temperature).outcome, check_answer('03.2', ...).outcome)"
    )
    variables = os.environ | {"PYTHONPATH": str(kit)}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=kit / "work", env=variables)
    assert said == b"passed not yet\n"


@pytest.mark.slow
def test_gradescopes_zip_grades_that_lesson(course):
    assert "Autograder points: 2." in run_here("gradescope", "--lesson", "20").stdout
    root = course / "autograder"
    archive = zipfile.ZipFile("gradescope.zip")
    archive.extractall(root / "source")
    readable = [name for name in archive.namelist() if name.startswith("labkit/")]
    assert not [name for name in readable if "heat" in name or "physics" in name]
    write_folder(root / "submission", {"a.ipynb": heat_lesson(RIGHT)})
    command = [sys.executable, "-m", "labkit.grading.gradescope", root]
    subprocess.run(command, cwd=root / "source", check=True)
    assert json.loads((root / "results/results.json").read_text())["score"] == 2


def test_a_lesson_with_no_exercises_needs_no_checks(course):
    (course / CHECKS).unlink()
    assert f"Define those exercises in {CHECKS}" in refusal("handout")
    edit(course / "mine/20_heat.ipynb", "# exercise 20.1", "")
    edit(course / "course.toml", ', "03"', "")
    assert run_here("handout").returncode == 0
    assert "cluster-course/notebooks/checks/" in zipfile.ZipFile("handout.zip").namelist()


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("course.toml", '"03"', '"42"', "names '42', and labkit has no such lesson"),
        ("course.toml", '"03"', '"00"', "The start page needs no entry"),
        ("course.toml", '"03"', '"03", "3"', "has lesson 03 twice"),
        ("course.toml", "mine/", "", "there is no file at 20_heat.ipynb"),
        ("course.toml", "mine/20_heat", "heat", "must begin with a number"),
        ("course.toml", LESSONS, "[]", "is empty"),
        ("course.toml", LESSONS, '"03"', "Write a list"),
        ("course.toml", "lessons", 'drop = ["02.1"]\nlessons', "in none of its lessons"),
        ("mine/20_heat.ipynb", '"cells": [', '"cells": ', "cut off or damaged"),
        ("mine/20_heat.ipynb", BLANK.split("\n")[1], "    return left", "holds an answer to 20.1"),
        (CHECKS, '"20.1"', '"21.1"', "must begin with 20"),
        (CHECKS, '"20.1"', "20.1", "id must be a lesson, a dot"),
        (CHECKS, "EXERCISES = ", "EXERCISES = 2 * ", "shares its id"),
        (CHECKS, "points=2,", "points=2, harness=lambda f: f(),", "harness must be"),
        (CHECKS, "import physics", "import physic", "20_heat.py, line 1. ModuleNotFoundError"),
        (CHECKS, "import physics", "import darts", "the same name in the handout"),
    ],
)
def test_a_mistake_in_the_lessons_is_named(course, file, old, new, words):
    write_folder(course, {"heat.ipynb": heat_lesson(), "mine/checks/darts.py": b""})
    edit(course / file, old, new)
    assert words in refusal("handout")
    assert not (course / "handout.zip").exists()


@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_the_wheel_for_a_site_carries_labkits_course(folder):
    zipfile.ZipFile(_write_wheel(folder)).extractall("site")
    write_folder(folder / "class", {"a.ipynb": answered("03")})
    run = partial(subprocess.check_output, env=os.environ | {"PYTHONPATH": str(folder / "site")})
    program = "import labkit; print(labkit.__file__, labkit.check_answer('10.4', 'x').outcome)"
    said = run([sys.executable, "-c", program], text=True)
    assert said == f"{folder}/site/labkit/__init__.py wrong\n"
    run([sys.executable, "-m", "labkit", "grade", "class"])
    assert rows_of(folder / "grades/scores.csv")[0]["score"] == "10"
