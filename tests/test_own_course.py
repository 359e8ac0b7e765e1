"""The example course, new lessons, the course's `files`, and translations."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from labkit.course.data_files import files_in
from labkit.course.loading import labkit_course_file, load_course
from tests.commands import ROOT, run_here
from tests.editions import load, reword, save, texts
from tests.grading import refusal
from tests.submissions import ANSWERS, write_folder


@pytest.fixture
def example(folder):
    assert run_here("new-course", ".").returncode == 0
    return folder


def edit(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


def handout():
    """Unpack the handout. Return its notebooks/, and the notes that came with it."""
    result = run_here("handout")
    assert result.returncode == 0, result.stderr
    zipfile.ZipFile("handout.zip").extractall("out")
    return Path("out/cluster-course/notebooks"), result.stderr


def test_the_handout_has_the_lessons_and_files_and_nothing_private(example):
    given, notes = handout()
    assert notes == ""
    assert all(
        each.external_attr >> 16 & 0o004 for each in zipfile.ZipFile("handout.zip").infolist()
    )
    assert load_course(given / "course.toml").lessons["04"].about.minutes == 90
    assert (given / "heat.c").read_bytes() == Path("heat.c").read_bytes()
    pictures = {file.name.partition("-")[0] for file in given.glob("figures/*")}
    assert pictures == {"rod.svg", "03", "04", "06"}
    start = "".join(texts(given / "00_start.ipynb"))
    assert re.findall(r"\]\((\d\d)_", start) == ["03", "04", "06", "20"]
    assert (
        "with C and MPI](20_heat.ipynb) | Share a simulation among ranks, in C | 120 min" in start
    )
    everything = b"".join(f.read_bytes() for f in Path("out").rglob("*") if f.is_file())
    rubrics = load_course().lessons["20"].rubrics | load_course().lessons["04"].rubrics
    private = ["MPI_Sendrecv(&u[n]", "check_hard_rods", "a tiny share"]
    private += [rubrics[key].strip()[:60] for key in ("20.4", "04.6")]
    assert [words for words in private if words.encode() in everything] == []


def test_each_of_labkits_written_exercises_has_a_question_and_a_rubric():
    for lesson in load_course(labkit_course_file()).lessons.values():
        assert all(len(question) > 30 for question in lesson.questions.values())
        assert {e.id for e in lesson.exercises if e.kind == "prose"} <= lesson.rubrics.keys()


def test_what_is_left_out_is_named(example):
    edit("course.toml", '"04", "06", ', "")
    edit("course.toml", '"heat.c", "figures"', '"heat.c"')
    shutil.copy("20_heat.ipynb", "22_more.ipynb")
    _, notes = handout()
    assert "Lesson 20 builds on lesson 06, which the course leaves out" in notes
    assert "20_heat.ipynb mentions figures/rod.svg" in notes
    assert "22_more.ipynb is not in the course" in notes


def test_a_secret_tests_data_and_a_lesson_out_of_order_are_named(example):
    write_folder(example, {"data/cases.txt": b"7 30 3"})
    edit("hidden_tests.py", "CASES = ", 'FILE = "data/cases.txt"\nCASES = ')
    edit("course.toml", '"figures"', '"figures", "data"')
    edit("course.toml", '"03", "04"', '"04", "03"')
    _, notes = handout()
    assert "Students get data/cases.txt, which the secret hidden_tests.py may read" in notes
    assert "Lesson 04 builds on 03, which comes after it" in notes


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"figures"', '"figure"', "there is no file at"),
        ('"figures"', '"*.c"', "`*` is not read"),
        ('"figures"', '"../x"', "Name files or folders inside"),
        ('"figures"', '"."', "Name files or folders inside"),
        ('"figures"', '"solutions"', "which is a model answer"),
        ('"figures"', '"hidden_tests.py"', "holds secret exercises"),
        ('"figures"', '"course.toml"', "of the course file"),
        ('"figures"', '"20_heat.ipynb"', "has the name of a lesson"),
        ("[about.20]", "[about.21]", "has no lesson 21"),
        ("minutes =", "minuts =", "Did you mean minutes?"),
        ('"20.4" =', '"20.9" =', "names the exercise '20.9'"),
        ('"20.4" =', "20.4 =", "put each id in quotes"),
        ("drop =", 'start_page = "x.ipynb"\ndrop =', "Cannot read x.ipynb"),
    ],
)
def test_a_mistake_in_the_course_file_is_named(example, old, new, words):
    edit("course.toml", old, new)
    assert words in refusal("handout")
    assert not Path("handout.zip").exists()


def test_a_solution_in_place_of_its_starter_is_refused(example):
    shutil.copy("solutions/heat.c", "heat.c")
    assert "heat.c is the model answer to 20.2" in refusal("handout")


@pytest.mark.parametrize("name", ["sums", "00_sums", "21_a/b", "20_again", "03_mine"])
def test_a_new_lesson_never_takes_anothers_place(example, name):
    before = files_in(example)
    refusal("new-lesson", name)
    assert files_in(example) == before


@pytest.mark.needs("gcc")
def test_the_example_is_proved_on_both_practice_sites(example, cluster, tmp_path):
    (link := tmp_path / "environment").symlink_to(sys.prefix)  # mpicc fails on a path with a space
    edit("solutions/20_heat.py", "\nmpicc", f"\n{link}/bin/mpicc")
    reword("20_heat.ipynb", "%%laptop\nmpicc", f"%%laptop\n{link}/bin/mpicc")
    command = [sys.executable, "-m", "labkit", "course", "--lesson=20", "--site", cluster.site.name]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout.split()[-1:]) == (0, ["ok"]), result
    assert "MPI_Sendrecv" not in Path("heat.c").read_text()


def test_a_new_lesson_is_proved_against_its_model_answers(local, folder, monkeypatch):
    monkeypatch.setenv("LABKIT_SITE", "practice")
    assert run_here("new-lesson", "21_sums").returncode == 0
    assert list(load_course().lessons)[-2:] == ["14", "21"]
    edit("solutions/21_sums.py", "minutes / 60", "minutes")
    edit("solutions/21_sums.py", "# exercise 21.2", "")
    reword("21_sums.ipynb", 'check_answer("21.3", three_copies)', "")
    result = run_here("course", "--lesson", "21")
    assert result.returncode == 1
    faults = [line.split(". ")[0].strip() for line in result.stdout.splitlines()[1:]]
    assert [fault[:30] for fault in faults] == [
        "Exercise 21.1 is wrong: `core_",
        "Exercise 21.2 has no model ans",
        "Exercise 21.3 is never checked",
    ]


@pytest.mark.slow
def test_an_answer_may_use_the_courses_files(example, grade_here):
    edit("course.toml", '"figures"', '"figures", "rule.py", "data"')
    write_folder(example, {"rule.py": b"CELLS = 3\n", "data/large.txt": b"1" * 10**6})
    notebook = load(handout()[0] / "20_heat.ipynb")
    [cell] = [cell for cell in notebook["cells"] if cell["id"] == "exercise-20-1"]
    cell["source"] = """import rule
def next_temperature(*three):
    return sum(three) / rule.CELLS * int(open("data/large.txt").read(1))"""
    files = {"a/a.ipynb": notebook, "a/heat.c": Path("heat.c").read_bytes()}
    path = write_folder(example / "class", files)
    graded = grade_here(path)
    assert graded.points["a"]["exercise 20.1"] == "1"
    assert "20.2: 0 of 4 Until the halos" in graded.feedback("a")  # the starter is no attempt
    assert run_here("gradescope", "--lesson", "20").returncode == 0
    zipfile.ZipFile("gradescope.zip").extractall("auto/source")
    shutil.copytree(path / "a", "auto/submission")
    command = [sys.executable, "-m", "labkit.grading.gradescope", example / "auto"]
    subprocess.run(command, cwd="auto/source", check=True)
    assert json.loads(Path("auto/results/results.json").read_text())["score"] == 1
    Path("rule.py").write_text("CELLS = 4\n")
    assert grade_here(path).points["a"]["exercise 20.1"] == "0"


@pytest.mark.slow
def test_a_translated_lesson(folder, grade_here):
    for name in ("00_start.ipynb", "03_sequential.ipynb", "01_ssh.ipynb"):
        text = (ROOT / "notebooks" / name).read_text().replace("### Exercise", "## Exercício")
        Path(name).write_text(text.replace("your name", "seu nome").replace("| Lesson", "| Lição"))
    reword(
        "03_sequential.ipynb",
        'mended_script = r"""\n#!/bin/bash',
        'mended_script = r"""\n#!/bin/bash\n# Olá',
    )
    keys = 'lessons = ["01_ssh.ipynb", "03_sequential.ipynb"]\nstart_page = "00_start.ipynb"'
    Path("course.toml").write_text(
        f'version = 1\n{keys}\n[about.3]\ngoal = "Um | dois"\nafter = [1]'
    )
    given, notes = handout()
    assert "## Exercício 03.3 (3 points)" in "".join(texts(given / "03_sequential.ipynb"))
    start = "".join(texts(given / "00_start.ipynb"))
    assert (notes, "| Lição" in start, r"| Um \| dois | 75 min | 01 |" in start) == ("", True, True)
    program = (
        "import labkit, json, sys; [cell] = [c for c in json.load(open(sys.argv[1]))['cells'] "
        "if c['id'] == 'exercise-03-3']; exec(''.join(cell['source'])); "
        "print(labkit.check_answer('03.3', mended_script).outcome)"
    )
    command = [sys.executable, "-c", program, (given / "03_sequential.ipynb").resolve()]
    assert subprocess.check_output(command, cwd=given.parent, text=True) == "not yet\n"
    lesson = load(given / "01_ssh.ipynb")
    [place] = [n for n, cell in enumerate(lesson["cells"]) if cell["id"] == "exercise-01-5"]
    lesson["cells"][place - 1]["source"] += "\n\nO nó não vê o disco do portátil."
    files = {"a/1.ipynb": lesson, "b/1.ipynb": load(given / "01_ssh.ipynb")}
    files["c/3.ipynb"] = load(given / "03_sequential.ipynb")
    graded = grade_here(write_folder(folder / "class", files))
    statuses = [graded.row(student)["status"] for student in "abc"]
    assert statuses == ["to mark: 1 written answer", "not attempted", "not attempted"]
    reword("03_sequential.ipynb", "# Olá", "")
    save("03_sequential.ipynb", with_answer("03_sequential.ipynb"))
    assert "holds an answer to 03.3" in refusal("handout")


def with_answer(file):
    notebook = load(file)
    [cell] = [cell for cell in notebook["cells"] if cell["id"] == "exercise-03-3"]
    cell["source"] = ANSWERS["03.3"]
    return notebook
