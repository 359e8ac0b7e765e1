"""The instructor's marks, the files for Canvas and Moodle, and the pages."""

import csv
import os
import re
import shutil
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit.text import as_text, from_text
from tests.grading import Graded, refusal, rows_of, save_rows
from tests.recordings import DATA
from tests.sampling import sample
from tests.submissions import ANSWERS, answered, edited, untouched, write_folder

WHY = "The node's 64 CPUs are not the job's; it has two."


def lesson_01(written=WHY, student=None, **changed):
    """7 of the 9 points that checks give, and a written answer worth 2. No Python need start."""
    changed = {f"01.{name[1:]}": source for name, source in changed.items()}
    prose = None if written is None else f"missing_file = {written!r}"
    return answered("01", student, {"01.1": None, "01.5": prose} | changed)


@pytest.fixture
def path(tmp_path):
    files = {
        "007/a.ipynb": lesson_01(),
        "Stü/a.ipynb": lesson_01(),
        "none/a.ipynb": lesson_01(None),
    }
    return write_folder(tmp_path / "class", files)


def enter(out, student, **cells):
    rows = rows_of(out / "marks.csv")
    next(row for row in rows if row["student"].lstrip("'") == student).update(cells)
    save_rows(out / "marks.csv", rows)


def add_row(out, line):
    with (out / "marks.csv").open("a", encoding="utf-8") as sheet:
        sheet.write(line + "\n")


def test_marks_survive_and_are_flagged_when_the_answer_changes(path, grade_here):
    graded = grade_here(path)
    assert (graded.score("007"), graded.score("none")) == (("7", "9"), ("7", "11"))
    assert graded.row("007")["status"] == "to mark: 1 written answer"
    enter(graded.out, "007", points="1.5", comment="-1/2: which <b>two</b>?", marker="me")
    for options in ([], ["--again"]):
        graded = grade_here(path, *options)
        assert (graded.score("007"), graded.row("007")["status"]) == (("8.5", "11"), "graded")
        assert "says: -1/2: which <b>two</b>?" in graded.feedback("007")
    write_folder(path, {"007/a.ipynb": lesson_01("I have changed my mind.")})
    for _ in range(2):
        graded = grade_here(path)
        assert graded.score("007") == ("8.5", "11")
        assert "changed since you marked it" in graded.row("007")["status"]
    row = rows_of(graded.out / "marks.csv")[0]
    assert (row["answer"], row["marker"]) == ("I have changed my mind.", "me")
    assert row["changed"].endswith(WHY)
    enter(graded.out, "007", changed="")
    assert grade_here(path).row("007")["status"] == "graded"
    assert any((graded.out / "earlier-marks").iterdir())


def test_a_mark_outlives_a_run_without_its_student(path, tmp_path, grade_here):
    enter(grade_here(path).out, "Stü", points="2")
    shutil.move(path / "Stü", tmp_path)
    assert "'Stü' is kept, but unused" in grade_here(path).summary["warnings"][0]
    assert not (tmp_path / "grades/feedback/Stü.html").exists()
    grade_here(write_folder(tmp_path / "week 2", {"007/b.ipynb": untouched("02")}))
    shutil.move(tmp_path / "Stü", path)
    assert grade_here(path).score("Stü") == ("9", "11")


def test_overrides(path, grade_here):
    write_folder(path, {"paper/scan.pdf": b"%PDF"})
    out = grade_here(path).out
    for line in ("7,1.1,,2", "stu\u0308,exercise 01.2,,0", "paper,lesson 01,,10", "Stu,01.3,,1"):
        add_row(out, line)
    for _ in range(2):
        graded = grade_here(path)
        assert [graded.score(s) for s in ("007", "Stü")] == [("9", "9"), ("4", "9")]
        assert graded.score("paper") == ("10", "11")
        [warning] = graded.summary["warnings"]
        assert "nobody of that name sent anything. Is it 'Stü'?" in warning
    write_folder(path, {"Stü/a.ipynb": lesson_01(e2=edited("01.2", "Port", "port"))})
    graded = grade_here(path)
    assert graded.score("Stü") == ("4", "9")
    assert graded.row("Stü")["status"] == "look: 01.2: It has changed since you marked it."


def test_a_mark_keeps_its_share_when_the_points_change(path, tmp_path, grade_here):
    enter(grade_here(path).out, "007", points="1")
    (tmp_path / "course.toml").write_text('version = 1\ndrop = ["01.1"]\n[points]\n"01.5" = 10')
    assert grade_here(path, "--course", DATA / "course-v1.toml").score("007") == ("12", "17")
    grade_here(path)
    graded = grade_here(path, "--course", tmp_path / "course.toml")
    assert (graded.score("007"), graded.summary["checked"]) == (("12", "17"), 0)


@pytest.mark.slow
def test_names_do_not_depend_on_the_terminals_language(path, tmp_path):
    graded = Graded(path, tmp_path / "out", LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0")
    assert "Feedback for Stü" in graded.feedback("Stü")


def test_a_released_sheet_opens_whole(path, tmp_path, grade_here):
    (tmp_path / "grades").mkdir()
    shutil.copy(DATA / "marks-v1.csv", tmp_path / "grades/marks.csv")
    graded = grade_here(path)
    assert [(row["score"], row["status"]) for row in graded.rows] == [
        ("10.5", "graded"),
        ("11", "graded"),
        ("7", "to mark: 1 written answer"),
    ]


SPREADSHEETS = {
    "semicolons": lambda rows: [[c.replace("1.5", "1,5") for c in row] for row in rows],
    "tabs": lambda rows: rows,
    "title": lambda rows: [["Week 1"], [], *rows, [""] * 8],
    "sorted": lambda rows: [row[::-1] for row in [rows[0], *rows[:0:-1]]],
    "padded": lambda rows: [
        [f" {c.upper()} " for c in rows[0]],
        *([f"{c} " for c in r] for r in rows[1:]),
    ],
    "no apostrophes": lambda rows: [[cell.replace("'007", "7") for cell in row] for row in rows],
}


@pytest.mark.parametrize("way", sample(SPREADSHEETS, 2))
def test_the_sheet_as_spreadsheets_save_it(path, grade_here, way):
    out = grade_here(path).out
    enter(out, "007", points="1.5")
    with (out / "marks.csv").open(encoding="utf-8", newline="") as sheet:
        rows = SPREADSHEETS[way](list(csv.reader(sheet)))
    with (out / "marks.csv").open("w", encoding="utf-8-sig", newline="") as sheet:
        csv.writer(sheet, delimiter={"semicolons": ";", "tabs": "\t"}.get(way, ",")).writerows(rows)
    graded = grade_here(path)
    assert (graded.score("007"), graded.row("007")["status"]) == (("8.5", "11"), "graded")
    assert len(rows_of(out / "marks.csv")) == 2


@pytest.mark.parametrize(
    ("line", "words"),
    sample(
        [
            ("007,01.1,,two", "row 4 of"),
            ("007,01.1,,nan", "not a number"),
            ("007,01.1,,-1", "not a number"),
            ("007,01.1,,20", "more than the 2 possible"),
            ("007,01.1,,1,5", "is not worth 5"),
            ("007,01.9,,1", "no exercise 01.9"),
            ("007,1-Feb,,1", '"exercise 03.2"'),
            (",01.1,,1", "names no student"),
            ("007,01.1,,1\n007,01.1,,2", "Rows 4 and 5"),
            ("007,01.1,,1,2,,,v2-abc", "newer labkit"),
            ("007,01.1,,1,2,a,b,c,d", "more cells"),
            ('007,01.1,,1,2,"never closed\nStü,01.1,,1', "quote"),
        ],
        3,
    ),
)
def test_a_bad_row_is_named_and_nothing_is_changed(path, grade_here, line, words):
    out = grade_here(path).out
    add_row(out, line)
    before = {file: file.read_bytes() for file in out.glob("*.csv")}
    assert words in refusal("grade", path, "--out", out)
    assert before == {file: file.read_bytes() for file in out.glob("*.csv")}


def test_a_sheet_in_another_form_is_not_passed_over_in_silence(path, grade_here):
    out = grade_here(path).out
    (out / "marks.xlsx").write_bytes(b"PK")
    assert "marks.xlsx is not read" in grade_here(path).summary["warnings"][0]
    (out / "marks.csv").write_bytes((out / "marks.csv").read_text("utf-8-sig").encode("cp1252"))
    assert "CSV UTF-8" in refusal("grade", path, "--out", out)
    (out / "marks.csv").write_text("")
    assert "lost its headings" in refusal("grade", path, "--out", out)


def test_canvas(tmp_path, grade_here):
    files = {
        "one_11_501_a.ipynb": lesson_01(),
        "one_11_502_b.ipynb": untouched("02"),
        "two_LATE_12_503_a.ipynb": untouched("01"),
        "three_13_504_a.ipynb": b'{"cells": [',
        "three_13_505_b.ipynb": untouched("01"),
        "four_14_506_a.ipynb": untouched("02"),
        "by mail.ipynb": lesson_01(),
    }
    path = write_folder(tmp_path / "class", files)
    graded = grade_here(path, "--assignment", "Lab 1 (77)")
    assert (graded.out / "canvas.csv").read_bytes() == (
        b"Student,ID,Section,Lab 1 (77)\r\none,11,,7\r\ntwo,12,,0\r\n"
    )
    assert graded.summary["warnings"] == [
        "canvas.csv has no grade for 'by mail': the file's name is not one of Canvas's.",
        "canvas.csv has no grade for 'four_14': they sent lesson 02 instead.",
        "canvas.csv has no grade for 'three_13': a file could not be read.",
    ]
    add_row(graded.out, "on paper_15,lesson 01,,9\nOne_11,01.1,,2\n12,01.1,,1")
    grades = {row["ID"]: row["01_ssh"] for row in rows_of(grade_here(path).out / "canvas.csv")}
    assert grades == {"11": "9", "12": "1", "15": "9"}
    assert sorted(zipfile.ZipFile(graded.out / "feedback.zip").namelist()) == [
        "four_14_506_feedback.html",
        "one_11_501_feedback.html",
        "three_13_504_feedback.html",
        "two_LATE_12_503_feedback.html",
    ]
    assert "two_LATE_12_503_a.ipynb (late)" in graded.class_page
    grade_here(write_folder(tmp_path / "other", {"a.ipynb": lesson_01()}))
    assert not (graded.out / "canvas.csv").exists()


WORKSHEET = """\ufeffIdentifier,"Full name",Status,Group,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 11","Stü One",Submitted,,,100.00,-,"- see me"
"Participant 12","=Two",Submitted,,50.00,100.00,"Monday, 5 January 2026, 10:00 AM",
"Participant 13",Three,"No submission",,,100.00,-,
"Participant 14",Four,Submitted,Team A,,100.00,-,
"Participant 15",Five,Submitted,Team A,,100.00,-,
"""  # noqa: E501


@pytest.fixture
def from_moodle(tmp_path):
    files = {
        "Stü One_11_assignsubmission_file/a.ipynb": lesson_01(None),
        "Participant_12_assignsubmission_file/a.ipynb": b"",
        "Team A_13_assignsubmission_file/a.ipynb": untouched("01"),
        "Gone_99_assignsubmission_file/a.ipynb": lesson_01(),
    }
    return write_folder(tmp_path / "class", files)


def test_moodles_worksheet_is_filled_in(from_moodle, grade_here):
    assert "--worksheet" in grade_here(from_moodle).summary["warnings"][0]
    (from_moodle / "Grades-HPC-Lab 1-7.csv").write_text(WORKSHEET, encoding="utf-8")
    graded = grade_here(from_moodle)
    expected = rows_of(from_moodle / "Grades-HPC-Lab 1-7.csv")
    for row, grade in zip(expected, ["63.64", "50.00", "", "0", "0"], strict=True):
        row["Grade"] = grade
    expected[1]["Full name"] = "'=Two"
    assert rows_of(graded.out / "moodle.csv") == expected
    gone, shared_number = graded.summary["warnings"]
    assert gone == "The worksheet has no row for 'Gone_99'. Is it this assignment's?"
    assert "'Team A' may get no page" in shared_number  # 13 is also the id of Three


def test_a_worksheet_in_another_language(from_moodle, tmp_path, grade_here):
    file = tmp_path / "blatt.csv"
    file.write_text("ID;Name;Bewertung;Bestwertung;Zuletzt\nTeilnehmer/in11;Eins;;22,00;-\n")
    options = ("--worksheet", file)
    assert "--grade-column" in refusal("grade", from_moodle, "--out", tmp_path / "out", *options)
    out = grade_here(from_moodle, *options, "--grade-column", "Bewertung").out
    assert rows_of(out / "moodle.csv")[0]["Bewertung"] == "14"


def test_the_class_page(tmp_path, grade_here):
    no_r, no_colon = edited("01.3", "-r ", ""), edited("01.3", "uni:", "uni/")
    notebooks = {
        "a": lesson_01(None, "Student One", e3=no_r),
        "b": lesson_01(None, " student  ONE", e3=no_r),
        "c": lesson_01(None, 3, e3=no_colon),
        "d": lesson_01(None),
        "e": lesson_01(None),
    }
    page = grade_here(
        write_folder(tmp_path / "c", {f"{k}.ipynb": v for k, v in notebooks.items()})
    ).class_page
    assert "60 to 69% 2 50 to 59% 0 40 to 49% 3" in page
    assert "01.1 ssh_accepts 0% 5 01.5 missing_file 0% 5 01.3 copy_command 40% 0" in page
    assert "2 01.3 A folder is copied only with a small -r. 1 01.3 scp logged in to no" in page
    assert re.search(
        r"Seed \d+, from the name Student One: a, b\. These entered no name.*: d, e\.", page
    )
    assert "a The seed is the same as that of b. a.ipynb b The seed" in page


def test_one_mistake_on_different_inputs_is_counted_as_one(tmp_path, grade_here):
    blanks = dict.fromkeys(ANSWERS)
    wrong = edited("03.1", "4 * hits", "hits")
    changes = {name: blanks | {"03.1": wrong.replace("hits", name)} for name in "abc"}
    notebooks = {f"{name}.ipynb": answered("03", name, each) for name, each in changes.items()}
    page = grade_here(write_folder(tmp_path / "class", notebooks)).class_page
    assert "3 03.1 That is the share of hits, which is π/4. Multiply it by 4." in page


def test_names_and_answers_stay_text(tmp_path, grade_here):
    tag, formula = '<img src=x onerror="alert(1)">', "=1+1;@SUM(1)"
    notebooks = {
        f"{tag}/{tag}.ipynb": lesson_01(tag, tag, e3=f"copy_command = {'scp -' + tag!r}"),
        f"{formula}/a.ipynb": lesson_01(formula, tag),
        "-x/=a.ipynb": b"",
        os.fsdecode(b"\xff\x1b[2J/a.ipynb"): lesson_01("\ud83d \x1b[2J \0"),
    }
    path = write_folder(tmp_path / "class", notebooks)
    graded = grade_here(path)
    pages = [graded.out / "class.html", *(graded.out / "feedback").iterdir()]
    assert len(pages) == 5
    assert not any("<img" in page.read_text() or "\x1b" in page.read_text() for page in pages)
    assert tag in graded.class_page
    for sheet in graded.out.glob("*.csv"):
        assert not re.search(r'(^|[,;\n])"?[=@+-]', sheet.read_text()), sheet
    save_rows(
        graded.out / "marks.csv", [r | {"points": 2} for r in rows_of(graded.out / "marks.csv")]
    )
    again = grade_here(path)
    assert (again.summary["to_mark"], again.summary["warnings"]) == (0, [])


@given(st.text("=+-@';\t\n \"a1"))
def test_the_guard_against_formulas_is_undone_on_reading(text):
    assert from_text(as_text(text)) == text
    assert not any(re.match(r"[=+@]|-.", cell) for cell in re.split(r"[;\t\n]", as_text(text)))
