"""Each way in which a class's files arrive."""

import io
import zipfile

import pytest

from labkit.grading.intake import submitted_files
from tests.grading import Graded, refusal, rows_of
from tests.sampling import sample
from tests.submissions import ANSWERS, answered, as_bytes, untouched, write_folder, write_zip


def worth(points, student=None):
    """Lesson 03 with 1, 3 or 4 points. These two answers are read without starting Python."""
    right = {1: ["03.5"], 3: ["03.3"], 4: ["03.3", "03.5"]}[points]
    return answered("03", student, {each: None for each in ANSWERS if each not in right})


def zipped(entries):
    return write_zip(io.BytesIO(), entries).getvalue()


CLUTTER = {
    "__MACOSX/s1/._a.ipynb": b"\0\5",
    ".DS_Store": b"\0",
    "s1/.ipynb_checkpoints/a-checkpoint.ipynb": worth(4),
    "s1/a-checkpoint.ipynb": worth(4),
    "s1/00_start.ipynb": untouched("00"),
    "s1/plot.png": b"\x89PNG",
    "notes.txt": b"for me",
}
FOLDERS = {"s1/04_gpu.ipynb": worth(1), "s 2/deep/er/Untitled.IPYNB": worth(3)}
CANVAS = {
    "studentone_11_501_03_sequential.ipynb": worth(1),
    "stü_dent2_LATE_12_502_lab_3_2.ipynb": worth(3),
}
MOODLE = {
    "Student One_11_assignsubmission_file/a.ipynb": worth(1),
    "Stü Dent_2_12_assignsubmission_file_/a.ipynb": worth(3),
}
IN_FOLDERS = [("s 2", "3"), ("s1", "1")]
FROM_CANVAS = [("studentone_11", "1"), ("stü_dent2_12", "3")]
FROM_MOODLE = [("Student One_11", "1"), ("Stü Dent_2_12", "3")]


def wrapped(entries):
    return {f"week 3/{name}": content for name, content in entries.items()}


LAYOUTS = {
    "folders": (FOLDERS | CLUTTER, IN_FOLDERS),
    "folders, wrapped": (wrapped(FOLDERS), IN_FOLDERS),
    "one student": ({"s1/a.ipynb": worth(3)}, [("s1", "3")]),
    "flat": ({"s1.ipynb": worth(1), "s 2.ipynb.json": worth(3)}, IN_FOLDERS),
    "flat, wrapped": (wrapped({"s1.ipynb": worth(1, "1"), "s 2.ipynb": worth(3, "2")}), IN_FOLDERS),
    "flat, with numbers": (
        {"lab_1_2_a.ipynb": worth(1), "lab_1_2_b.ipynb": worth(3), "c_2026_03_x.ipynb": worth(4)},
        [("c_2026_03_x", "4"), ("lab_1_2_a", "1"), ("lab_1_2_b", "3")],
    ),
    "flat, numbered": (
        {"hw_2026_101_a.ipynb": worth(1), "hw_2026_102_b.ipynb": worth(3)},
        [("hw_2026_101_a", "1"), ("hw_2026_102_b", "3")],
    ),
    "flat, dated": (
        {"a_2026_10_5.ipynb": worth(1), "b_2026_11_5.ipynb": worth(3)},
        [("a_2026_10_5", "1"), ("b_2026_11_5", "3")],
    ),
    "folders, with numbers": (
        {"s1/lab_1_2_a.ipynb": worth(1), "s 2/lab_1_2_a.ipynb": worth(3)}
        | {"s1/a_1_100_x.out": b"", "s1/b_2_200_x.out": b""},
        IN_FOLDERS,
    ),
    "canvas, one student": ({"s_11_501_a.ipynb": worth(1), "s_11_502_b.pdf": b""}, [("s_11", "1")]),
    "groups": (
        {f"{day}/{day}{n}/a.ipynb": worth(1, n) for day in ("mon", "tue") for n in "123"},
        [(f"{day}{n}", "1") for day in ("mon", "tue") for n in "123"],
    ),
    "canvas, twice": (
        {
            "submissions.zip": zipped(CANVAS),
            "submissions (1).zip": zipped({"शर्मा_13_9_a": worth(4)}),
        },
        [*FROM_CANVAS, ("शर्मा_13", "4")],
    ),
    "a zip each": (
        {"s1.zip": zipped({"x/a.ipynb": worth(1)}), "s 2.zip": zipped({"a.ipynb": worth(3)})},
        IN_FOLDERS,
    ),
    "canvas": (CANVAS, FROM_CANVAS),
    "canvas, wrapped": (wrapped(CANVAS), FROM_CANVAS),
    "canvas, still zipped": ({"submissions.zip": zipped(CANVAS)}, FROM_CANVAS),
    "canvas, with a zip": (
        {"s_11_501_all.zip": zipped({"my-lessons/a.ipynb": worth(1)}), "t_12_502_b": worth(3)},
        [("s_11", "1"), ("t_12", "3")],
    ),
    "canvas, teams": (
        {"team_1_311_501_a.ipynb": worth(1), "team_2_LATE_312_502_2026_a.ipynb": worth(3)},
        [("team_1_311", "1"), ("team_2_312", "3")],
    ),
    "canvas, anonymous": (
        {"anon_a1B2c_501_a.ipynb": worth(1), "LATE_anon_77777_502_a.ipynb": worth(3)},
        [("anon_77777", "3"), ("anon_a1B2c", "1")],
    ),
    "moodle": (MOODLE, FROM_MOODLE),
    "moodle, flat": (
        {k.replace("_/", "/").replace("/", "_"): v for k, v in MOODLE.items()},
        FROM_MOODLE,
    ),
    "moodle, decomposed": ({k.replace("ü", "u\u0308"): v for k, v in MOODLE.items()}, FROM_MOODLE),
}


@pytest.mark.parametrize("layout", sample(LAYOUTS, 3))
@pytest.mark.parametrize("write", [write_folder, write_zip])
def test_layouts(tmp_path, grade_here, layout, write):
    entries, expected = LAYOUTS[layout]
    graded = grade_here(write(tmp_path / "download", entries))
    assert graded.scores == [(student, "03", score) for student, score in expected]


def test_one_notebook(tmp_path):
    file = write_folder(tmp_path, {"mine (1).ipynb": answered("03")}) / "mine (1).ipynb"
    graded = Graded(file, tmp_path / "out")
    assert (graded.out / "scores.csv").read_text().splitlines() == [
        "student,notebook,score,max_score,status",
        "mine (1),03_sequential,10,10,graded",
    ]


def test_of_several_uploads_the_best_counts_and_the_report_says_which(tmp_path, grade_here):
    entries = {
        "s_11_99_a.ipynb": worth(3),
        "s_11_100_a-1.ipynb": worth(3),
        "s_11_101_a-2.ipynb": untouched("03"),
        "s_11_102_b.ipynb": untouched("02"),
        "t_12_103_a.ipynb": worth(1, "t"),
        "t_12_104_a-1.ipynb": worth(1, "someone else"),
    }
    graded = grade_here(write_zip(tmp_path / "a.zip", entries))
    assert graded.scores == [("s_11", "02", "0"), ("s_11", "03", "3"), ("t_12", "03", "1")]
    assert (
        "3 of 10 s_11_100_a-1.ipynb (an earlier version) Passed over: s_11_101_a-2.ipynb, s_11_99"
        in graded.class_page
    )
    assert "From s_11_100_a-1.ipynb. You also sent" in graded.feedback("s_11")
    assert "different names" in graded.row("t_12")["status"]


def test_whoever_sent_no_notebook_is_listed_with_no_score(tmp_path, grade_here):
    entries = {
        "a_1_11_lesson.pdf": (b"%PDF", "not a notebook"),
        "b_2_text.html": (b"<p>Sorry</p>", "not a notebook"),
        "c_3_13_x-checkpoint.ipynb": (worth(1), "checkpoint"),
        "d_4_14_all.zip": (zipped({"a.ipynb": worth(1)})[:-40], "cut off"),
        "e_5_15_all.zip": (zipped({"in.zip": zipped({"a.ipynb": worth(1)})}), "zip inside"),
        "f_6_16_all.zip": (zipped({}), "empty"),
        "g_7_17_a.ipynb": (untouched("02"), "is lesson 02"),
    }
    path = write_zip(tmp_path / "a.zip", {name: content for name, (content, _) in entries.items()})
    graded = grade_here(path, "--lesson", "3")
    for row, (_, words) in zip(graded.rows, entries.values(), strict=True):
        assert (row["score"], words in row["status"]) == ("", True), row
    assert rows_of(graded.out / "canvas.csv") == []


def test_work_that_may_be_someone_elses_or_elsewhere_is_pointed_out(tmp_path, grade_here):
    entries = {
        "late/a.ipynb": worth(1),
        "late/b.ipynb": worth(3),
        "s1.tar.gz": b"",
        "s2/a.ipynb": untouched("03"),
        "s2/answers.7z": b"",
    }
    graded = grade_here(write_folder(tmp_path / "class", entries))
    assert graded.scores == [("late", "03", "3"), ("s1", "", ""), ("s2", "03", "0")]
    assert "Are they one student's?" in graded.row("late")["status"]
    assert "answers.7z came with it" in graded.row("s2")["status"]
    zipped_folder = write_zip(
        tmp_path / "a.zip", wrapped({"a.ipynb": worth(1), "b.ipynb": worth(3)})
    )
    assert grade_here(zipped_folder).scores == [("a", "03", "1"), ("b", "03", "3")]


def test_a_students_link_is_not_followed(tmp_path, grade_here):
    path = write_folder(tmp_path / "class", {"s1/a.ipynb": worth(4)})
    (path / "s2").mkdir()
    (path / "s2/a.ipynb").symlink_to(path / "s1/a.ipynb")
    (path / "s3").mkdir()
    graded = grade_here(path)
    assert graded.scores == [("s1", "03", "4"), ("s2", "", ""), ("s3", "", "")]
    assert "link" in graded.row("s2")["status"]


def test_zip_entries_cannot_leave_the_folder(tmp_path, grade_here):
    names = ["../../s1/a.ipynb", f"{tmp_path}/a.ipynb", "..\\s3\\a.ipynb"]
    names.append("../x_5_assignsubmission_file/../../a.ipynb")
    (tmp_path / "in/here").mkdir(parents=True)
    path = write_zip(tmp_path / "in/here/a.zip", dict.fromkeys(names, worth(1)))
    graded = grade_here(path)
    assert [score for *_, score in graded.scores] == ["1"] * 4
    made = {file for file in tmp_path.rglob("*") if graded.out not in (file, *file.parents)}
    assert made == {path, *path.parents[:2]}
    assert zipfile.ZipFile(graded.out / "feedback.zip").namelist() == [
        "x_5_assignsubmission_file_/feedback.html"
    ]


def test_names_that_a_zip_does_not_mark_as_utf8(tmp_path, grade_here):
    content = zipped({"XX/a.ipynb": worth(1), "b/a.ipynb": worth(3)})
    (tmp_path / "a.zip").write_bytes(content.replace(b"XX/", "é/".encode()))
    assert grade_here(tmp_path / "a.zip").scores == [("b", "03", "3"), ("é", "03", "1")]


def claiming(size):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.ipynb", "{}")
        archive.filelist[0].file_size = size
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    sample(
        [
            (lambda: claiming(submitted_files.LARGEST_ZIP + 1), "past 4 GB"),
            (
                lambda: zipped({str(n): b"" for n in range(submitted_files.MOST_FILES + 1)}),
                "past 20,000 files",
            ),
            (lambda: zipped(CANVAS)[:-30], "cut off"),
        ],
        1,
    ),
)
def test_a_zip_past_a_limit_is_refused_and_a_students_costs_only_them(
    tmp_path, grade_here, content, words
):
    path = write_folder(tmp_path / "class", {"s1.zip": content(), "s2.ipynb": worth(1)})
    assert words in refusal("grade", path / "s1.zip", "--out", tmp_path / "out")
    graded = grade_here(path)
    assert graded.scores == [("s1", "", ""), ("s2", "03", "1")]
    assert words in graded.row("s1")["status"]


@pytest.mark.slow
def test_a_notebook_past_the_limit_has_no_score(tmp_path, grade_here):
    large = as_bytes(worth(1)) + b" " * submitted_files.LARGEST_FILE
    graded = grade_here(write_zip(tmp_path / "a.zip", {"a.ipynb": large, "b.ipynb": worth(1)}))
    assert graded.scores == [("a", "", ""), ("b", "03", "1")]
    assert "over 100 MB" in graded.row("a")["status"]


def test_grades_kept_among_the_submissions_are_nobodys(tmp_path, grade_here):
    write_folder(tmp_path, FOLDERS)
    assert grade_here(tmp_path).scores == grade_here(tmp_path).scores
    assert len(grade_here(tmp_path).rows) == 2


def test_nothing_to_grade(tmp_path):
    out = ("--out", tmp_path / "out")
    assert "There is nothing at" in refusal("grade", tmp_path / "typo", *out)
    assert "holds no notebook" in refusal("grade", tmp_path, *out)
    assert "no lesson '99'" in refusal("grade", tmp_path, "--lesson", "99", *out)
