"""The course of docs/programs.md, in the notebook, the handout, the grader and Gradescope."""

import codecs
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient

from labkit import check_answer
from labkit.course.answers.cells import read_notebook
from labkit.course.program_cells import written_program
from labkit.exercises import Exercise
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from tests.commands import run_here
from tests.course import outcomes
from tests.grading import refusal
from tests.program_course import HIDDEN, LARGEST_C, LARGEST_PY, SQUARES, lesson, write_course
from tests.submissions import as_bytes, code, write_folder, write_zip

pytestmark = pytest.mark.slow

# For the tests of finding a program, which need no compiler. It earns the share that it holds.
SHARE = """from labkit.exercises import OwnExercise
EXERCISES = [
    OwnExercise(id="06.a", name="share.c", kind="program", points=100, question="?", starter="0",
                check=lambda program, _: float(program.source)),
]
"""


@pytest.fixture
def course(folder):
    return write_course(folder)


@pytest.fixture
def shares(folder):
    settings = b'version = 1\nlessons = ["06"]\nexercises = ["share.py"]'
    return write_folder(folder, {"course.toml": settings, "share.py": SHARE.encode()})


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def in_a_cell(course, source):
    return lesson(course, "04", {"04.a": f"%%writefile squares.c\n{source}"})


def added_points(graded, student):
    return [p for name, p in graded.points[student].items() if name[-1].isalpha() and p]


@pytest.mark.needs("gcc")
def test_the_notebook_and_the_grader_give_one_verdict(course, grade_here):
    sources = {
        "right": SQUARES,
        "serial": SQUARES.replace("#pragma", "//"),
        "unshared": SQUARES.replace("parallel for", "parallel"),
        "no_zero": SQUARES.replace("total = 0", "total = !n"),
        "int": SQUARES.replace("long i", "int i"),
        "typo": SQUARES.replace("total);", "totl);"),
        "crash": SQUARES.replace("argv[1]", "argv[2]"),
    }
    notebooks = {f"{name}.ipynb": in_a_cell(course, source) for name, source in sources.items()}
    notebooks["untouched.ipynb"] = lesson(course, "04")
    graded = grade_here(write_folder(course / "class", notebooks))
    assert {student: added_points(graded, student) for student in graded.points} == {
        "right": ["4", "2"],
        "serial": ["2", "2"],
        "unshared": ["2", "1"],
        "no_zero": ["4", "1"],
        "int": ["0", "1"],
        "typo": ["0", "0"],
        "crash": ["0", "0"],
        "untouched": ["0", "0"],
    }
    assert {row["student"] for row in graded.rows if "look" in row["status"]} == {"typo", "crash"}
    for name, source in sources.items():
        Path("squares.c").write_text(source)
        verdict = check_answer("04.a", "squares.c", "openmp_tasks.py")
        assert 4 * (bool(verdict) or verdict.share) == float(added_points(graded, name)[0])
        assert " ".join(verdict.message.replace("`", "").split()) in graded.feedback(name)
        assert HIDDEN not in graded.feedback(name)


@pytest.mark.needs("gcc")
def test_a_student_answers_the_handout_in_c_and_python_with_mpi(course, grade_here):
    (course / "model.c").write_text(SQUARES)
    assert run_here("handout").returncode == 0
    archive = zipfile.ZipFile("handout.zip")
    lessons = b"".join(archive.read(n) for n in archive.namelist() if "/docs/" not in n)
    assert not [s for s in (HIDDEN, "check_hard_cases", "total += i * i") if s.encode() in lessons]
    archive.extractall(course)
    kit = course / "cluster-course"
    subprocess.run([sys.executable, "-m", "labkit", "init", "class/ann"], cwd=kit, check=True)
    work = kit / "class/ann"
    assert (work / "04_multiprocessing.ipynb").read_text().count("%%writefile squares.c") == 1
    notebook = nbformat.read(work / "06_mpi.ipynb", as_version=4)
    own = [cell for cell in notebook.cells if cell.id.endswith(("06-a", "06-b"))]
    notebook.cells = [nbformat.v4.new_code_cell("from labkit import check_answer"), *own]

    def run_all():
        return outcomes(NotebookClient(notebook, resources={"metadata": {"path": work}}).execute())

    assert run_all() == {"06.a": "not yet", "06.b": "not yet"}
    own[1].source = f"%%writefile largest.c\n{LARGEST_C}"
    assert (work / "largest.py").read_text() == "...\n"
    (work / "largest.py").write_text(LARGEST_PY)
    assert run_all() == {"06.a": "passed", "06.b": "passed"}
    nbformat.write(notebook, work / "06_mpi.ipynb")
    wrong = {
        "bob/06.ipynb": lesson(course, "06"),
        "bob/largest.c": LARGEST_C.replace(
            "i < n; i += size", "i < n / size * size; i += size"
        ).encode(),
        "bob/largest.py": LARGEST_PY.replace("MPI.MAX", "MPI.SUM").encode(),
    }
    graded = grade_here(write_folder(kit / "class", wrong), "--lesson", "06")
    assert [added_points(graded, name) for name in ("ann", "bob")] == [["3", "3"], ["0", "0"]]
    assert "./largest on 3 ranks, given 7 -" in graded.feedback("bob")


def test_which_version_counts_and_when_it_needs_a_look(shares, grade_here):
    def cell(source):
        return lesson(shares, "06", {"06.a": source})

    blank, windows = lesson(shares, "06"), codecs.BOM_UTF16_LE + "0.5\r\n".encode("utf-16-le")
    passed = {"data": {VERDICT_MIME_TYPE: {"exercise": "06.a", "outcome": "passed"}}}
    once = blank | {"cells": [*blank["cells"], code("") | {"outputs": [passed]}]}
    half = cell("%%writefile share.c\n0.5")
    cases = {  # each student's notebook and files, then their points and the reason for a look
        "cell": (half, {}, 50, ""),
        "file": (blank, {"share.c": b"0.5"}, 50, ""),
        "both": (half, {"share.c": b"\xef\xbb\xbf0.5\r\n"}, 50, ""),
        "stale": (half, {"share.c": b"0"}, 50, ""),
        "notepad": (blank, {"Share (1).c.txt": windows}, 50, ""),
        "folder": (cell(None), {"src/share.c": b"0.5"}, 50, ""),
        "untouched": (blank, {"share.c": b"0\n"}, 0, ""),
        "differ": (half, {"share.c": b"0.25"}, 25, "the `%%writefile` cell differs"),
        "forgot": (cell(None), {}, 0, "No cell writes `share.c`"),
        "renamed": (blank, {"mine.c": b"1"}, 0, "renamed/mine.c was handed in"),
        "comment": (cell("# mine\n%%writefile share.c\n1"), {}, 0, "does not write `share.c`"),
        "once": (once, {}, 0, "The saved output says passed"),
        "binary": (blank, {"share.c": b"\x7fELF\0"}, 0, "is not text"),
        "huge": (blank, {"share.c": b"1" * 2 * 10**6}, 0, "over 1 MB"),
        "bug": (blank, {"share.c": b"x"}, 0, "The check itself stopped with `ValueError"),
    }
    for student, (notebook, files, _, _) in cases.items():
        write_folder(shares / "class" / student, {"06.ipynb": notebook, **files})
    graded = grade_here(shares / "class")
    for student, (_, _, points, reason) in cases.items():
        look = graded.row(student)["status"].partition("look: ")[2]
        assert added_points(graded, student) == [str(points)], student
        assert (reason in look, bool(look)) == (True, bool(reason)), student
    assert "ValueError" not in graded.feedback("bug")


def test_each_student_gets_their_own_file_in_any_layout(shares, grade_here):
    notebook = lesson(shares, "06")
    inner = write_zip(shares / "inner.zip", {"work/06.ipynb": notebook, "work/share.c": b"0.3"})
    canvas = {
        "ann_101_9001_06_mpi.ipynb": notebook,
        "ann_101_9002_share.c": b"0.9",
        "ann_101_9009_share-1.c": b"0.1",
        "bob_LATE_102_9003_06_mpi.ipynb": notebook,
        "bob_LATE_102_9004_share.c": b"0.2",
        "cat_103_9005_work.zip": inner.read_bytes(),
        "dan_104_9006_06_mpi.ipynb": notebook,
    }
    moodle = {
        "Ann A_1_assignsubmission_file_06.ipynb": notebook,
        "Ann A_1_assignsubmission_file_share.c": b"0.1",
        "Bob B_2_assignsubmission_file_06.ipynb": notebook,
    }
    alone = {"ann.ipynb": notebook, "share.c": b"0.1"}
    for number, (files, points) in enumerate(
        [
            (canvas, [["10"], ["20"], ["30"], ["0"]]),
            (moodle, [["10"], ["0"]]),
            (alone, [["10"]]),
            (alone | {"bob.ipynb": notebook}, [["0"], ["0"], []]),
        ]
    ):
        graded = grade_here(write_zip(shares / f"{number}.zip", files))
        assert [added_points(graded, student) for student in graded.points] == points


def test_the_cache_notices_a_changed_program_and_changed_data(shares, grade_here):
    reads = 'float((HERE / "cases/a").read_text()) * float((HERE / f"{1}.txt").read_text())'
    edit(shares / "share.py", "float(program.source)", f"float(program.source) * {reads}")
    edit(
        shares / "share.py",
        "EXERCISES",
        "import pathlib\nHERE = pathlib.Path(__file__).parent\nEXERCISES",
    )
    files = {"class/ann/06.ipynb": lesson(shares, "06"), "cases/a": b"1", "1.txt": b"1"}
    write_folder(shares, files)
    for name, content, points, checked in [
        ("class/ann/share.c", b"0.8", "80", 1),
        ("notes/week.txt", b"unused", "80", 0),
        ("class/ann/share.c", b"0.4", "40", 1),
        ("cases/a", b"0.5", "20", 1),
        ("1.txt", b"0.5", "10", 1),
    ]:
        graded = grade_here(write_folder(shares, {name: content}) / "class")
        assert (added_points(graded, "ann"), graded.summary["checked"]) == ([points], checked), name


@pytest.mark.needs("gcc")
def test_gradescope_gets_the_hidden_tests_and_gives_partial_credit(course):
    (course / "roster.csv").write_text("ann")
    assert run_here("gradescope", "--lesson", "04").returncode == 0
    root, archive = course / "autograder", zipfile.ZipFile("gradescope.zip")
    assert not [name for name in archive.namelist() if "roster.csv" in name]
    assert b"gcc" in archive.read("apt-packages.txt").split()
    archive.extractall(root / "source")
    source = SQUARES.replace("total = 0", "total = !n").encode()
    write_folder(root / "submission", {"a.ipynb": lesson(course, "04"), "squares.c": source})
    command = [sys.executable, "-m", "labkit.grading.gradescope", root]
    subprocess.run(command, cwd=root / "source", check=True)
    results = json.loads((root / "results/results.json").read_text())
    assert results["score"] == 5
    assert results["tests"][-1]["output"] == "It passed 1 of 2 hidden tests."


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("mpi_tasks.py", 'name="largest.c"', 'name="../largest.c"', "that of its file"),
        ("mpi_tasks.py", 'name="largest.c"', 'name="squares.c"', "would overwrite"),
        ("mpi_tasks.py", 'name="largest.py"', 'name="pi_pool.py"', "lesson 04 both write"),
        ("mpi_tasks.py", 'name="largest.py"', 'name="ring.py"', "is not the exercise's `starter`"),
        ("mpi_tasks.py", '"file"', '"paper"', "hand_in must be"),
        ("hidden_tests.py", "starter=STARTER,", "", "the same starter"),
        ("mpi_tasks.py", "QUESTION = ", "import hidden_tests\nQUESTION = ", "holds secret"),
    ],
)
def test_the_handout_refuses_a_mistake_in_the_course(course, file, old, new, words):
    edit(course / file, old, new)
    assert words in refusal("handout")


def test_check_answer_says_what_to_do_about_a_file_that_is_no_answer(shares):
    def verdict(answer):
        return str(check_answer("06.a", answer, "share.py"))

    assert "not yet. There is no `share.c` yet." in verdict("share.c")
    assert "the name of your file" in verdict("int main() {\n}")
    assert "cannot be read: Is a directory" in verdict(".")
    Path("share.c").write_bytes(b"0\r\n")
    assert "not yet. Write your program in `share.c`." in verdict(Path("share.c"))


@pytest.mark.parametrize(
    "sources",
    [
        ['%%writefile a.c\nprintf("%d\\n", $x {y});\n%time\n!ls\nwhat?'],
        ["\n\n  %%writefile ./a.c \n    indented\n  less"],
        ["%%file 'a.c'\none", "%%writefile -a a.c\ntwo", "%%writefile a.c --append\né"],
        ["%%writefile a.c\nold", "%%writefile a.c\nnew", "%%writefile b.c\nother"],
        ["# first\n%%writefile a.c\nx", "%%writefile a.c b.c\nx", "%%writefile 'a.c\nx"],
    ],
)
def test_cells_are_read_as_ipython_writes_them(folder, sources):
    shell = InteractiveShell(ipython_dir=str(folder))
    for source in sources:
        shell.run_cell(source)
    cells = read_notebook(as_bytes({"cells": list(map(code, sources))})).cells
    exercise = Exercise(id="20.1", name="a.c", kind="program", points=1, check=print)
    written = Path("a.c").read_bytes() if Path("a.c").exists() else None
    assert written_program(cells, exercise) == written
