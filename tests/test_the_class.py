"""The roster, late work, shared work, untouched lessons, and the sheets in a spreadsheet."""

import re
import uuid
import zipfile
from pathlib import Path

import pytest

from tests.grading import refusal, rows_of
from tests.submissions import ANSWERS, answered, code, untouched, write_folder

BLANKS = dict.fromkeys(["02.1", "02.2", "02.3"])
# Model-written answers of an honest class. They say the same, and some begin alike.
HONEST = [
    "lscpu describes the whole node, but the job was given only two of its CPUs, so it is slow.",
    "lscpu describes the whole node, but the job was given only two CPUs. The workers must share.",
    "It reports the hardware of the node and knows nothing of Slurm. 64 workers on two CPUs take "
    "turns, so there is no gain over two workers, and switching between them costs a little.",
    "Inside the job, lscpu reports 64 CPUs, so your friend starts 64 workers. But the job asks for "
    "two, so the speed will be about that of two workers.",
    "Inside the job, lscpu reports 64 CPUs, so your friend starts 64 workers. They take turns on "
    "the two CPUs, so the program is no faster than with two workers.",
    "The node has 64 CPUs and lscpu shows all of them. The 64 workers take turns on the two CPUs, "
    "so the program is no faster than with two workers, and probably slower.",
]
COPIED = (
    "Think of a restaurant with sixty-four tables where you booked just two. Looking round "
    "tells you its size, not your booking, and bringing every cousin only makes dinner slower."
)


def lesson(name, written="Because.", **changed):
    return answered("02", name, BLANKS | {"02.4": f"sixty_four_workers = {written!r}"} | changed)


@pytest.fixture
def grade(folder, grade_here):
    return lambda files, *options: grade_here(write_folder(folder / "class", files), *options)


CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Lab (7)\n    Points Possible,,,,,10\n"
    '"Dvořák, Jan",11,007,jd,A,\n"Roe, Ann",12,008,ar,A,\n"Poe, Ed",13,009,ep,A,\n'
    '"Student, Test",99,,x,A,\n'
)
MOODLE = "First name;Last name;Email address\nJan;Dvorak;jd@x.org\nAnn;Roe;ar@x.org\nEd;Poe;\n"


@pytest.mark.parametrize(
    ("roster", "missing"),
    [
        (CANVAS, "Poe, Ed_13"),
        (re.sub(",(?! )", ";", CANVAS).replace('"', ""), "Poe, Ed_13"),
        (CANVAS.replace(",11,", ",11.0,").replace(",13,", ",13.0,"), "Poe, Ed_13"),
        (MOODLE, "Ed Poe"),
        ("\ufeffJan Dvořák\r\n\r\n  ROE, ann \r\nEd Poe", "Ed Poe"),
        ("Name\nDvořák Jan\n4711\n=Ed", "'=Ed"),
    ],
)
def test_the_roster_shows_who_sent_nothing(grade, roster, missing):
    Path("roster.csv").write_bytes(roster.encode())
    files = {"dvořákjan_11_501_a.ipynb": lesson("J"), "roeann_12_502_a.ipynb": lesson("4711")}
    graded = grade(files, "--roster", "roster.csv")
    assert list(graded.rows[-1].values()) == [missing, "", "", "", "sent nothing"]
    assert (graded.summary["sent_nothing"], graded.summary["warnings"]) == (1, [])
    assert "Sent nothing" in graded.class_page
    assert [row["ID"] for row in rows_of(graded.out / "canvas.csv")] == ["11", "12"]


def test_strangers_and_namesakes_get_a_note(grade):
    Path("roster.csv").write_text("Li Wei\nWei Li\n")
    graded = grade({"li_wei.ipynb": lesson("L"), "x.ipynb": lesson("X")}, "--roster", "roster.csv")
    one, other = graded.summary["warnings"]
    assert "could be any of 2 people" in one and "Not found on the roster, but graded: 'x'" in other


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "names nobody"),
        (b"Name\n", "names nobody"),
        (b"Vorname;Nachname\nJan;Roe\n", 'the heading "Name"'),
        (b"Vorname,Nachname\nJan,Roe,j@x.org\n", 'the heading "Name"'),
        ("Dvořák".encode("cp1250"), "not UTF-8"),
    ],
)
def test_a_bad_roster_is_named_and_nothing_is_written(folder, content, words):
    write_folder(folder, {"roster.csv": content, "class/a.ipynb": lesson("a")})
    said = refusal("grade", "class", "--roster", "roster.csv")
    assert (words in said, "roster.csv" in said, Path("grades").exists()) == (True, True, False)


@pytest.mark.parametrize(("replaces", "late"), [("true", "yes"), ("false", "")])
def test_the_instructor_chooses_whether_late_work_replaces(grade, replaces, late):
    Path("course.toml").write_text(f"version = 1\nlate_replaces = {replaces}\n")
    files = {
        "a_1_101_x.ipynb": lesson("a"),
        "a_LATE_1_102_x.ipynb": lesson("a", **{"02.3": ANSWERS["02.3"].partition("\n")[2]}),
        "b_2_103_x.ipynb": untouched("02"),
        "b_LATE_2_104_x.ipynb": lesson("b"),
    }
    graded = grade(files)
    assert (graded.row("a_1")["late"], graded.score("a_1")[0] != "0") == (late, bool(late))
    assert graded.row("b_2")["late"] == "yes"


def looks(graded):
    return {row["student"]: row["status"] for row in graded.rows if "look" in row["status"]}


def test_a_copy_gets_a_look_and_an_honest_class_does_not(grade):
    files = {f"s{n}.ipynb": lesson(f"s{n}", text) for n, text in enumerate(HONEST)}
    model = {f"m{n}.ipynb": answered("02", f"m{n}", BLANKS) for n in range(6)}
    assert looks(grade(files)) == looks(grade(model)) == {}
    graded = grade({"x.ipynb": lesson("x", COPIED), "y.ipynb": lesson("y", COPIED.upper()[6:])})
    assert looks(graded) == {
        "x": "look: It shares long passages of writing in 02.4 with y.",
        "y": "look: It shares long passages of writing in 02.4 with x.",
    }
    assert graded.score("x") == graded.score("s0")


def test_shared_comments_long_answers_and_cells_get_a_look(grade):
    name = ANSWERS["02.3"].split("\n")[1].split()[0]
    remarks = "".join(f"# {each}\n" for each in COPIED.split(", "))
    long = "".join(f"step_{n} = {n}\n" for n in range(30))
    files = {f"s{n}.ipynb": lesson(f"s{n}") for n in range(4)}
    for pair, text in (("ab", remarks), ("cd", long)):
        files |= {f"{n}.ipynb": lesson(n, **{"02.3": f"{text}{name} = 1"}) for n in pair}
    for student in ("s0.ipynb", "s1.ipynb"):
        files[student]["cells"].append(code("1 + 1") | {"id": str(uuid.UUID(int=1))})
    found = looks(grade(files))
    assert sorted(found) == ["a", "b", "c", "d", "s0", "s1"]
    assert "writing in 02.3 with b" in found["a"] and "every line of 02.3 with d" in found["c"]
    assert "a cell that one of them added" in found["s0"]


def test_untouched_lessons_are_not_attempted(grade):
    right = {"02.3": ANSWERS["02.3"].partition("\n")[2]}
    files = {f"{s}/{n}.ipynb": untouched(n) for s in "abc" for n in ("01", "02", "03")}
    graded = grade(files | {"a/02.ipynb": lesson("a", **right)})
    assert [row["status"] for row in graded.rows].count("not attempted") == 8
    assert "1 notebook with answers. The median is 29%" in graded.class_page
    assert "Lesson 01" not in graded.class_page
    assert graded.feedback("a").startswith("Feedback for a Lesson 02")
    assert "Exercise 01" not in graded.feedback("a")


def test_overrides_clear_praise_and_a_damaged_file(grade):
    right = {"02.3": ANSWERS["02.3"].partition("\n")[2]}
    files = {
        "a/02.ipynb": lesson("a", **right),
        "a/04_pool.ipynb": b"{",
        "b/01.ipynb": untouched("01"),
    }
    graded = grade(files | {"b/05_gpu.ipynb": b"{"})
    assert "Well done" in graded.feedback("a") and graded.summary["unreadable"] == 2
    with (graded.out / "marks.csv").open("a") as sheet:
        sheet.write("a,exercise 02.3,,0\na,lesson 04,,9\nb,lesson 01,,9\n")
    graded = grade({})
    assert "Well done" not in graded.feedback("a")
    assert ("a", "04", "9") in graded.scores
    assert "No score for 04" not in graded.class_page and "No score for 05" in graded.class_page


@pytest.mark.parametrize(("separator", "half"), [(";", "1,5"), ("\t", "1.5"), (";", "1.5")])
def test_marks_are_written_back_in_their_own_style(grade, separator, half):
    out = grade({"a.ipynb": lesson("a")}).out
    rows = [["student", "exercise", "points"], ["a", "exercise 02.4", half]]
    (out / "marks.csv").write_text("\n".join(map(separator.join, rows)))
    assert grade({}).score("a")[0] == "1.5"
    assert separator.join(["Because.", half, "2"]) in (out / "marks.csv").read_text()


def test_sheets_keep_accents_zeros_and_long_numbers(grade):
    names = ["007", "1234", "12345678901234567", "Dvořák"]
    out = grade({f"{name}.ipynb": lesson(name) for name in names}).out
    for sheet in ("scores.csv", "points.csv"):
        assert (out / sheet).read_bytes().startswith(b"\xef\xbb\xbf")
        found = [row["student"] for row in rows_of(out / sheet)]
        assert found == ["'007", "1234", "'12345678901234567", "Dvořák"]


def test_a_groups_feedback_reaches_only_its_members(grade):
    """Red's id is also that of a member of Blue, so neither may use that number."""
    members = {31: "Red", 32: "Red", 7: "Blue", 33: "Blue"}
    rows = [
        f"Participant {n},P{n},{g},Submitted{' - 2 days late' * (g == 'Red')},,10"
        for n, g in members.items()
    ]
    Path("sheet.csv").write_text(
        "\n".join(["Identifier,Full name,Group,Status,Grade,Maximum Grade", *rows])
    )
    files = {f"{g}_assignsubmission_file/a.ipynb": lesson(g) for g in ("Red_7", "Blue_8")}
    graded = grade(files, "--worksheet", "sheet.csv", "--roster", "sheet.csv")
    names = zipfile.ZipFile(graded.out / "feedback.zip").namelist()
    routed = sorted("_".join(name.split("_")[:2]) for name in names)
    assert routed == ["Blue_33", "Blue_8", "Red_31", "Red_32"]
    assert ["may get no page" in each for each in graded.summary["warnings"]] == [True, True]
    assert (graded.row("Red_7")["late"], graded.row("Blue_8")["late"]) == ("yes", "")
    assert graded.summary["sent_nothing"] == 0
