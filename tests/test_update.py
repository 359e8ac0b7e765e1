"""Corrections reach a student's folder, and nothing that the student wrote is lost."""

import copy
import json
import os
import shutil
import subprocess
from pathlib import Path
from random import Random

import nbformat
import pytest
from playwright.sync_api import expect

from labkit.course import student_copies
from labkit.course.as_taught import with_record
from labkit.course.editions import given_in
from labkit.course.notebook_merge import merge
from labkit.course.questions import NEW_VERSION
from tests import course as lessons
from tests.commands import run_here
from tests.editions import hand_out, load, reword, save, texts
from tests.faults import LABKIT, contents, on_a_bad_disk
from tests.grading import Graded, rows_of
from tests.jupyterlab import jupyterlab
from tests.releases import RELEASES
from tests.releases.stored_files import unpack
from tests.submissions import code, markdown
from tests.waiting import eventually

MINE = Path("mine/21_sums.ipynb")
EXTRA = """from labkit.exercises import OwnExercise
EXERCISES = [OwnExercise(id="02.a", name="a", kind="prose", points=12, question="?")]"""
STUB = "raise NotImplementedError  # replace this line with your code"


@pytest.fixture
def course(folder, monkeypatch):
    """An instructor's course, of which a student has the first handout in mine/."""
    (course := folder / "course").mkdir()
    (course / "data.txt").write_text("1\n")
    keys = 'version = 1\nlessons = ["02"]\nfiles = ["data.txt"]\nexercises = ["extra.py"]\n'
    (course / "course.toml").write_text(keys)
    (course / "extra.py").write_text(EXTRA)
    assert run_here("new-lesson", "21_sums", "--course", course / "course.toml").returncode == 0
    reword(course / MINE.name, "import sys\n\nprint(sys.argv[1:])", "...")  # no check need run
    hand_out(course, monkeypatch, "init", "mine")
    return course


def answer(file=MINE, name="Ada"):
    reword(file, STUB, "return cpus * minutes / 60  # mine")
    reword(file, '"your name"', f'"{name}"')


def test_an_update_keeps_the_name_answers_own_cells_and_outputs(course, monkeypatch):
    answer()
    notebook = load(MINE)
    shown = [{"output_type": "stream", "name": "stdout", "text": "seen"}]
    notebook["cells"][2] |= {"outputs": shown, "execution_count": 2}
    notebook["cells"].insert(6, markdown("my note") | {"id": "own"})
    save(MINE, notebook)
    before, lesson = MINE.read_bytes(), course / MINE.name
    reword(lesson, "site = None", "quick = False\nsite = None")
    reword(lesson, "import labkit\n", "import math\nimport labkit\n")
    reword(lesson, "(cpus, minutes):", "(cpus, minutes):  # in minutes")
    said = hand_out(course, monkeypatch, "update", "mine").stdout
    assert "21_sums.ipynb: updated. 2 cells changed.\n    Kept your cell '# exercise 21.1'" in said
    assert "02_hardware" not in said
    _, name, imports, _, _, mine, note, own, *_ = load(MINE)["cells"]
    assert 'student = "Ada"' in name["source"] and "quick = False" in name["source"]
    assert "import math" in imports["source"] and imports["outputs"] == shown
    assert ("# mine" in mine["source"], own["source"]) == (True, "my note")
    assert (note["cell_type"], "# in minutes" in note["source"]) == ("markdown", True)
    assert [file.read_bytes() for file in Path("mine/earlier-versions").iterdir()] == [before]
    after = contents(Path("mine"))
    assert "updated" not in hand_out(course, monkeypatch, "update", "mine").stdout
    assert contents(Path("mine")) == after


def test_lab_updates_the_checks_and_what_is_untouched(course, monkeypatch):
    answer()
    Path("mine/data.txt").write_text("my data\n")
    reword("mine/02_hardware.ipynb", '"your name"', '"Ada"')
    reword(course / MINE.name, "by the core-hour", "for each core-hour")
    (course / "extra.py").write_text(f"{EXTRA}  # corrected\n")
    (course / "data.txt").write_text("2\n")
    with (course / "course.toml").open("a") as file:
        file.write('[points]\n"02.1" = 7\n')
    assert set(hand_out(course, monkeypatch, "init", "mine").stdout.split()) >= {f"{MINE.name},"}
    assert not Path("mine/earlier-versions").exists()
    assert hand_out(course, monkeypatch, "lab", "mine") == {
        "00_start.ipynb": "current",
        "02_hardware.ipynb": "updated",
        MINE.name: "waiting",
        "data.txt": "waiting",
        "extra.py": "updated",
    }
    text = "".join(texts("mine/02_hardware.ipynb"))
    assert "02.1 (7 points)" in text and 'student = "Ada"' in text
    assert "corrected" in Path("mine/extra.py").read_text()
    hand_out(course, monkeypatch, "update", "mine")
    assert sorted(file.read_text() for file in Path("mine").glob("data*")) == ["2\n", "my data\n"]
    assert set(hand_out(course, monkeypatch, "lab", "mine").values()) == {"current"}


def test_an_untouched_file_is_replaced(course, monkeypatch):
    (course / "data.txt").write_text("2\n")
    hand_out(course, monkeypatch, "lab", "mine")
    assert Path("mine/data.txt").read_text() == "2\n"


@pytest.mark.parametrize("content", [b"", b'{"cells": [', b"[]", b'{"cells": [1], "metadata": {}}'])
def test_a_damaged_notebook_is_named_and_left_alone(course, monkeypatch, content):
    MINE.write_bytes(content)
    result = hand_out(course, monkeypatch, "update", "mine")
    assert (result.returncode, MINE.read_bytes()) == (1, content)
    assert "21_sums.ipynb: left alone. It is not a whole notebook" in result.stdout


def test_a_folder_with_no_lessons_is_refused(folder):
    result = run_here("update", "typo")
    assert (result.returncode, "no lessons in 'typo'" in result.stderr) == (2, True)
    assert not any(folder.iterdir())


def test_an_instructors_folder_does_not_update_a_students_with_another_course(course, monkeypatch):
    monkeypatch.chdir(course)
    result = run_here("update", "../mine")
    assert (result.returncode, "not those of course.toml" in result.stderr) == (2, True)


def test_a_save_during_the_update_wins(course, monkeypatch):
    reword(course / MINE.name, "by the core-hour", "for each core-hour")
    write = student_copies._write
    monkeypatch.setattr(student_copies, "_write", lambda *given: (write(*given), answer()))
    assert "saved during the update" in hand_out(course, monkeypatch, "update", "mine").stdout
    assert "# mine" in "".join(texts(MINE))


def edit_at_random(cells, chance, who):
    """Change, add, delete, move and copy cells. Each new text has a word of its own."""
    for _ in range(chance.randrange(5)):
        place, word = chance.randrange(len(cells)), f"<{who}{chance.random()}>"
        match chance.choice("ccaadmpi" if who == "student" else "ccaadm"):
            case "c":
                cells[place]["source"] += word
            case "a":
                cells.insert(place, chance.choice([code, markdown])(word) | {"id": word[-12:-1]})
            case "d" if len(cells) > 1:
                del cells[place]
            case "m":
                cells.insert(chance.randrange(len(cells)), cells.pop(place))
            case "p":  # a pasted copy may have kept its id
                cells.insert(place, cells[place] | {"source": cells[place]["source"] + word})
            case "i":  # another editor saved it
                for cell in cells:
                    cell.pop("id", None)


def test_no_text_of_a_students_is_ever_lost():
    conflicts = 0
    for seed in range(400):
        chance = Random(seed)
        cells = [code(f"# exercise 21.{n}\n") | {"id": f"exercise-21-{n}"} for n in range(3)]
        cells += [markdown(f"text {n}") | {"id": f"text-{n}"} for n in range(4)]
        lesson = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
        theirs = copy.deepcopy(with_record(lesson, [], {}))
        for _ in range(3):
            edit_at_random(theirs["cells"], chance, "student")
            before = copy.deepcopy(lesson["cells"])
            edit_at_random(lesson["cells"], chance, "teacher")
            new = copy.deepcopy(with_record(lesson, [], {}))
            written = [c["source"] for c in theirs["cells"] if "<student" in c["source"]]
            merged = merge(theirs, new, given_in(theirs).cells)
            theirs, conflicts = merged.notebook, conflicts + len(merged.both_changed)
            now = [cell["source"] for cell in theirs["cells"]]
            assert sorted(written) == sorted(each for each in now if "<student" in each), seed
            for cell in (cell for cell in new["cells"] if cell not in before):
                assert cell["source"].split("\n")[-1] in "".join(now), seed
            assert len({cell["id"] for cell in theirs["cells"]}) == len(now), seed
            again = merge(copy.deepcopy(theirs), new, given_in(theirs).cells)
            assert [cell["source"] for cell in again.notebook["cells"]] == now, seed
    assert conflicts > 50


def assert_whole_and_nothing_lost(folder, before):
    left = contents(folder).values()
    assert all(each.endswith(b"</svg>\n") or json.loads(each) for each in left)
    assert set(before.values()) <= set(left)


@pytest.fixture
def old_folder(tmp_path, folder):
    """The lessons that the first release handed out, answered and run by it."""
    unpack(RELEASES[0], tmp_path / "stored")
    return shutil.copytree(tmp_path / "stored/work/class/answered", folder / "my-lessons")


@pytest.mark.slow
def test_a_folder_from_the_first_release(old_folder, tmp_path):
    before = {file.name: load(file) for file in old_folder.glob("*.ipynb")}
    assert run_here("update").returncode == 0
    for lesson in lessons.LESSONS:  # two cells of lesson 08 are gone, and some lessons are new
        nbformat.validate(nbformat.read(old_folder / lesson.name, as_version=4))
        now = {cell["id"]: cell for cell in load(old_folder / lesson.name)["cells"]}
        earlier = before.get(lesson.name, {"cells": []})["cells"]
        for cell in (each for each in earlier if each["id"] not in ("cell-08-41", "cell-08-42")):
            assert now[cell["id"]].get("outputs") == cell.get("outputs")
            if cell["id"].startswith("exercise"):
                assert now[cell["id"]]["source"] == cell["source"]
        for cell in load(lesson)["cells"]:
            if not cell["id"].startswith("exercise") and "student =" not in cell["source"]:
                assert now[cell["id"]]["source"] == cell["source"]
    untouched = tmp_path / "stored/work/class/untouched"
    changes = student_copies.bring_up_to_date(untouched, "untouched")
    assert {change.outcome for change in changes} <= {"updated", "current", "copied"}
    for lesson in lessons.LESSONS:
        assert texts(untouched / lesson.name) == texts(lesson)


@pytest.mark.slow
def test_ctrl_c_at_any_point_leaves_each_file_whole(old_folder, monkeypatch):
    for file in sorted(old_folder.glob("*.ipynb"))[2:]:
        file.unlink()
    picture = dict([student_copies.installed_pictures().popitem()])  # each one costs two more tries
    monkeypatch.setattr(student_copies, "installed_pictures", lambda: picture)
    before, replace, write = contents(old_folder), Path.replace, Path.write_bytes
    for last in range(100):
        calls = iter(range(last))

        def half(path, content, calls=calls):
            if next(calls, None) is None:
                write(path, content[:99])
                raise KeyboardInterrupt
            return write(path, content)

        def stopped(path, target, calls=calls):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return replace(path, target)

        work = shutil.copytree(old_folder, old_folder.with_name(f"try{last}"))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", half)
            patch.setattr(Path, "replace", stopped)
            status = run_here("update", work).returncode
        assert_whole_and_nothing_lost(work, before)
        if status == 0:
            break
        assert (status, run_here("update", work).returncode) == (130, 0)
    assert 20 < last < 99


@pytest.mark.slow
@pytest.mark.parametrize("free", [0, 60_000, 400_000])
def test_a_full_disk_loses_nothing(old_folder, free):
    before = contents(old_folder)
    result = on_a_bad_disk("full", old_folder, *LABKIT, "update", free=free)
    assert (result.returncode, "No space left" in result.stderr) == (2, True)
    assert_whole_and_nothing_lost(old_folder, before)
    assert run_here("update").returncode == 0


def test_an_update_while_jupyterlab_has_unsaved_work(browser, local, folder, tmp_path):
    run_here("init", "mine")
    page_file = Path("mine/00_start.ipynb")
    reword(page_file, "# Your first job", "# Your frist job")
    earlier = with_record(load(page_file), [], {})
    earlier["cells"].append(markdown("my saved note") | {"id": "own"})
    save(page_file, earlier)
    with jupyterlab(browser, tmp_path, "lab", "mine", "--site", "practice") as page:
        page.locator(".cm-line", has_text="import labkit").click()
        page.keyboard.type("  # unsaved")
        assert "1 cell changed" in run_here("update", "mine").stdout
        page.keyboard.press("Control+s")
        page.get_by_role("button", name="Overwrite").click()
        eventually(lambda: "# unsaved" in page_file.read_text())
        assert "1 cell changed" in run_here("update", "mine").stdout
        # JupyterLab asks first, if its kernel has changed the notebook's metadata since the save.
        page.add_locator_handler(page.get_by_role("button", name="Reload"), lambda b: b.click())
        page.get_by_role("menuitem", name="File", exact=True).click()
        page.get_by_text("Reload Notebook from Disk").click()
        expect(page.get_by_role("heading", name="Your first job")).to_be_visible()
    text = "".join(texts(page_file))
    assert all(words in text for words in ("Your first job", "# unsaved", "my saved note"))


@pytest.mark.slow
def test_each_student_is_marked_on_what_they_were_given(course, monkeypatch, folder):
    for student in ("old", "odd", "new"):
        shutil.copytree("mine", student)
        answer(Path(student, MINE.name), student)
    reword("odd/21_sums.ipynb", "cpus_in_all = ...", "cpus_in_all = 12")
    reword(course / MINE.name, "A job has 2 nodes", "A job has two nodes")
    reword(course / MINE.name, 'why_messages = """\n...', 'why_messages = r"""\n...')
    reword("new/21_sums.ipynb", 'why_messages = """\n...', 'why_messages = """\nMy own words.')
    (course / "extra.py").write_text(EXTRA.replace("02.a", "21.a"))
    hand_out(course, monkeypatch, "update", "new")
    assert any(text.startswith(NEW_VERSION) for text in texts("new/21_sums.ipynb"))
    Path("class").mkdir()
    for number, student in enumerate(("old", "odd", "new"), start=1):
        shutil.copy(Path(student, MINE.name), f"class/{student}_{number}_10{number}_a.ipynb")
    graded = Graded("class", folder / "grades", "--course", course / "course.toml", run=run_here)
    assert (graded.score("old_1"), graded.score("new_3")) == (("2", "12"), ("2", "22"))
    assert "21.2: It answers an earlier wording" in graded.row("odd_2")["status"]
    assert "they were given: 'odd_2', 'old_1'. A lower total" in graded.summary["warnings"][-1]
    assert "an earlier version" in graded.feedback("old_1")
    assert "an earlier version" not in graded.feedback("new_3")
    assert [row["21_sums"] for row in rows_of(graded.out / "canvas.csv")] == ["2", "4", "4"]
    [written] = [row for row in rows_of(graded.out / "marks.csv") if "21.6" in row["exercise"]]
    assert written["answer"] == "My own words."
    assert "Yours was an earlier one" in graded.feedback("odd_2")

    Path("class/new_3_103_a.ipynb").unlink()  # the others' grades must not depend on this one
    (folder / "grades/marks.csv").write_text("student,exercise,points\nold_1,exercise 21.a,1\n")
    graded = Graded("class", folder / "grades", "--course", course / "course.toml", run=run_here)
    assert [row["21_sums"] for row in rows_of(graded.out / "canvas.csv")] == ["4", "4"]
    unused, *_, versions = graded.summary["warnings"]
    assert "21.a of 'old_1' is kept, but unused" in unused
    assert versions.endswith("scaled to 24 for the upload. Not everybody was given 21.a.")


def test_make_rebuilds_for_a_newer_handout_whatever_its_dates(folder):
    shutil.copy(Path(__file__).parent.parent / "Makefile", folder)
    Path(".venv").mkdir()
    Path("pyproject.toml").write_text("first")
    build = ["make", 'INSTALL=echo "$(WANTED)" >.venv/.course; echo rebuilt', ".venv/.course"]
    for text, is_rebuilt in (("first", True), ("first", False), ("second", True)):
        Path("pyproject.toml").write_text(text)
        os.utime("pyproject.toml", (0, 0))
        assert ("rebuilt" in subprocess.check_output(build, text=True)) == is_rebuilt
