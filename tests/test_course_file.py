"""An instructor's own course: its file, the students' handout and Gradescope's autograder."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests import course
from tests.commands import run_labkit
from tests.grading import refusal
from tests.submissions import ANSWERS, answered, as_bytes, code, edited, write_folder

ROOT = Path(__file__).parent.parent
# The examples in the manual are the ones that are tested.
EXAMPLES = re.findall(
    r"(?s)```(?:toml|python)\n(.*?)```", (ROOT / "docs/instructors.md").read_text()
)
SECRET = """from labkit.exercises import OwnExercise
def check(answer, inputs):
    answer.expect(answer(), (271828, {1: 2}))
EXERCISES = [
    OwnExercise(id="03.z", name="guess", kind="function", points=1, question="?", check=check),
    OwnExercise(id="03.why", name="why", kind="prose", points=1, question="Why?"),
]
"""
OWN_ANSWER = "# exercise 03.a\ndef core_hours(cpus, minutes):\n    return cpus * minutes / 60"


@pytest.fixture
def teaching(folder):
    """A course in which lesson 03 has 14 points that checks give, and 1 for a written answer."""
    settings = EXAMPLES[0].replace("[points]", 'secret_exercises = ["exam.py"]\n[points]')
    (folder / "course.toml").write_text(settings)
    (folder / "extra.py").write_text(f"{EXAMPLES[1]}import prices\n")
    (folder / "prices.py").write_text("CORE_HOUR = 0.01\n")
    (folder / "exam.py").write_text(SECRET)
    shutil.copy(ROOT / "tests/data/site-v1.toml", folder / "uni.toml")
    return folder


def with_own_answers(own=OWN_ANSWER):
    notebook = answered("03")
    notebook["cells"] += [
        code(own),
        code("# exercise 03.z\ndef guess():\n    return 271828, {1: 2}"),
    ]
    return notebook


@pytest.mark.slow
def test_points_drops_and_own_exercises(teaching, grade_here):
    peeks = f"def core_hours(*_):\n    open({str(teaching / 'exam.py')!r})"
    notebooks = {
        "right.ipynb": with_own_answers(),
        "wrong.ipynb": with_own_answers(OWN_ANSWER.replace(" / 60", "")),
        "peeks.ipynb": with_own_answers(peeks),
    }
    path = write_folder(teaching / "class", notebooks)
    graded = grade_here(path)
    assert (graded.score("right"), graded.score("wrong")) == (("14", "15"), ("12", "15"))
    assert "exercise 03.5" not in graded.points["right"]
    assert "That is core-minutes" in graded.feedback("wrong")
    assert "FileNotFoundError" in graded.feedback("peeks")
    (teaching / "plain.toml").write_text("version = 1")
    [warning] = grade_here(path, "--course", "plain.toml").summary["warnings"]
    assert "earn nothing: 03.a, 03.z" in warning
    (teaching / "exam.py").write_text(SECRET.replace("answer(),", "answer().nothing,"))
    graded = grade_here(path)
    assert (graded.score("right"), graded.summary["checked"]) == (("13", "15"), 3)
    assert "The check itself stopped with `AttributeError" in graded.row("right")["status"]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("course.toml", "version = 1", "version = 2", "version"),
        ("course.toml", "drop", "dorp", "dorp"),
        ("course.toml", '"03.5"', '"3.5"', "names the exercise '3.5'"),
        ("course.toml", '"03.1" =', "03.1 =", "put each id in quotes"),
        ("course.toml", '"03.1" = 4', '"03.1" = -4', "greater than or equal to 0"),
        ("course.toml", "extra.py", "typo.py", "no file of exercises"),
        ("extra.py", '"03.a"', '"03.6"', 'as in "03.a"'),
        ("extra.py", '"03.a"', '"42.a"', "in no lesson"),
        ("extra.py", '"03.a"', '"03.z"', "shares its id"),
        ("extra.py", '"core_hours"', '"estimate_pi"', "or its name"),
        ("extra.py", "import prices", "import exam", "exam.py holds secret exercises"),
        ("extra.py", "EXERCISES =", "LIST =", "must end with a list"),
        ("extra.py", "import OwnExercise", "import Own", "extra.py, line 1. ImportError"),
    ],
)
def test_a_mistake_in_the_course_is_named(teaching, file, old, new, words):
    text = (teaching / file).read_text()
    assert old in text
    (teaching / file).write_text(text.replace(old, new))
    assert words in refusal("handout")
    assert not (teaching / "handout.zip").exists()


def unpacked_handout(folder):
    assert run_labkit("handout").returncode == 0
    zipfile.ZipFile("handout.zip").extractall(folder)
    return folder / "cluster-course"


@pytest.mark.slow
def test_the_handout_has_the_site_and_no_answers(teaching, tmp_path):
    kit = unpacked_handout(tmp_path)
    assert (kit / "site.toml").read_bytes() == (teaching / "uni.toml").read_bytes()
    files = [file for file in kit.rglob("*") if file.is_file()]
    assert not {"tests", "solutions", "exam.py"} & {p for f in files for p in f.parts}
    assert not (kit / "course.toml").exists()
    assert "exam" not in (kit / "notebooks/course.toml").read_text()
    tracked = [
        f for d in ("labkit", "slurm_templates") for f in (ROOT / d).rglob("*") if f.is_file()
    ]
    assert all((kit / f.relative_to(ROOT)).exists() for f in tracked if f.suffix != ".pyc")
    lessons = [nbformat.read(file, as_version=4) for file in sorted(kit.glob("notebooks/*.ipynb"))]
    assert len(lessons) == len(course.LESSONS)
    for lesson in lessons:
        nbformat.validate(lesson)
    texts = [cell.source for lesson in lessons for cell in lesson.cells]
    everything = "".join(texts + [file.read_text(errors="replace") for file in files])
    assert not any(edited(exercise_id) in everything for exercise_id in ANSWERS)
    assert "271828" not in everything
    for heading in ("03.1 (4 points)", "03.5 (for practice, not marked)", "03.z (1 point)"):
        assert f"### Exercise {heading}" in everything
    plan = subprocess.check_output(["make", "--dry-run", "lab", "CONDA="], cwd=kit, text=True)
    assert "${LABKIT_SITE:-site.toml}" in plan
    assert "grade" not in subprocess.check_output(["make", "help"], cwd=kit, text=True)


@pytest.mark.slow
def test_a_student_answers_the_handout_and_is_graded(teaching, tmp_path, grade_here):
    kit = unpacked_handout(tmp_path)
    subprocess.run([sys.executable, "-m", "labkit", "init", "mine"], cwd=kit, check=True)
    assert grade_here(kit / "mine/03_sequential.ipynb").score("03_sequential") == ("0", "19")
    lesson = nbformat.read(kit / "mine/03_sequential.ipynb", as_version=4)
    wanted = ("cell-03-02", "exercise-03-a", "check-03-a")
    lesson.cells = [cell for cell in lesson.cells if cell.id in wanted]
    lesson.cells[1].source = OWN_ANSWER
    NotebookClient(lesson, resources={"metadata": {"path": kit / "mine"}}).execute()
    assert course.outcomes(lesson) == {"03.a": "passed"}
    path = write_folder(tmp_path / "class", {"a.ipynb": lesson})
    assert grade_here(path).score("a") == ("2", "19")


@pytest.mark.slow
def test_an_answered_lesson_is_never_handed_out(teaching, tmp_path):
    kit = unpacked_handout(tmp_path)  # it is a checkout too
    write_folder(kit, {"notebooks/02_hardware.ipynb": answered("02", lab=True)})
    command = [sys.executable, "-m", "labkit", "handout"]
    result = subprocess.run(command, cwd=kit, capture_output=True, text=True)
    assert (result.returncode, "holds an answer to 02.1, 02.2" in result.stderr) == (2, True)


@pytest.mark.needs("bubblewrap")
@pytest.mark.network
def test_gradescopes_scripts_in_gradescopes_folders(teaching, tmp_path):
    assert "Autograder points: 18." in run_labkit("gradescope", "--lesson", "03").stdout
    root = tmp_path / "autograder"
    archive = zipfile.ZipFile("gradescope.zip")
    archive.extractall(root / "source")
    assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
    template = "labkit/course/templates/solutions.py.txt"  # of a new lesson; it answers no other
    assert [name for name in archive.namelist() if "solutions" in name] == [template]
    shutil.copy(root / "source/run_autograder", root)
    (root / "run_autograder").chmod(0o755)
    shellcheck = Path(sys.executable).with_name("shellcheck")
    subprocess.run([shellcheck, root / "source/setup.sh", root / "run_autograder"], check=True)
    # The same machine, but with this folder at /autograder, and no labkit on the path.
    tops = [str(top) for top in Path("/").iterdir() if top.name != "autograder"]
    container = ["bwrap", *(word for top in tops for word in ("--dev-bind-try", top, top))]
    container += ["--bind", root, "/autograder", "--chdir", "/autograder"]
    variables = os.environ | {"PATH": f"{sys.base_prefix}/bin:/usr/bin:/bin", "PYTHONPATH": ""}
    subprocess.run([*container, "bash", "source/setup.sh"], check=True, env=variables)

    def results_for(content):
        write_folder(root / "submission", {"renamed.ipynb": content})
        subprocess.run([*container, "./run_autograder"], check=True, env=variables)
        return json.loads((root / "results/results.json").read_text())

    results = results_for(with_own_answers("import os\ncore_hours = lambda *_: os._exit(1)"))
    tests = {test["name"].split()[1][:-1]: test for test in results["tests"]}
    assert results["score"] == sum(test.get("score", 0) for test in tests.values()) == 12
    assert sum(test.get("max_score", 0) for test in tests.values()) == 14
    assert (tests["03.1"]["status"], tests["03.a"]["status"]) == ("passed", "failed")
    assert "Hint:" in tests["03.a"]["output"]
    assert "score" not in tests["03.why"]
    assert "cut off" in results_for(as_bytes(answered("03"))[:-9])["output"]
