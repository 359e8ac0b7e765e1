"""How `labkit grade` treats the records of labs, and notebooks that lack them."""

import pytest

from labkit.course.handout import lesson_as_taught
from labkit.course.loading import load_course
from labkit.model.lab_record import job_name_for, stored_form
from tests.course import STUDENT
from tests.grading import grade_notebooks, rows_of, save_rows
from tests.lab_records import RECORDS, holding, lab_notebook, with_jobs, with_text
from tests.submissions import ANSWERS, answered, untouched

pytestmark = pytest.mark.slow

TABLE = RECORDS["04.7"]
BLANKS = dict.fromkeys(ANSWERS)


def without_the_lab(**metadata):
    notebook = answered("04", None, BLANKS | {"04.1": "def workers_for(cpus): return 0"})
    return notebook | {"metadata": metadata}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    unnamed = with_jobs(TABLE, name=job_name_for("04.7", "your name"))
    notebooks = {
        "ran": holding(TABLE),
        "partly": holding(with_text(TABLE, "workers: 3", "<script>")),
        "failed": holding(with_jobs(TABLE, state="FAILED")),
        "no-job": holding(TABLE.model_copy(update={"jobs": (), "results": {}}), "no-job"),
        "unnamed": holding(unnamed.model_copy(update={"student": "your name"}), None),
        "untouched": untouched("04", lab=True),
        "never-run": answered("04", "never-run", lab=True),
        "cleared": lab_notebook("04", "cleared"),
        "cleared-no-script": answered("04", None, BLANKS | {"04.7": None, "04.1": "x = 1"}, True),
        "copied": holding(TABLE, "copied"),
        "edited": holding(TABLE, "edited", site="uni"),
        "damaged": holding(TABLE, "damaged", jobs="none"),
        "newer": holding(TABLE, "newer", version=2),
        "deleted": without_the_lab(labkit={"version": 2}),
        "no-metadata": without_the_lab(),
        "old": without_the_lab(labkit={"version": 1}),
        "relabelled": lab_notebook("04", "relabelled") | {"metadata": {"labkit": {"version": 1}}},
    }
    return grade_notebooks(tmp_path_factory.mktemp("labs"), notebooks)


def test_a_record_earns_what_its_check_gives(graded):
    wanted = {"ran": "5", "partly": "3.75", "failed": "0", "no-job": "0", "unnamed": "0"}
    assert {name: graded.points[name]["exercise 04.7"] for name in wanted} == wanted
    assert not any("04.7:" in graded.row(name)["status"] for name in [*wanted, "untouched"])
    assert f"Job {TABLE.job.id}: COMPLETED" in graded.feedback("ran")
    assert "04.7: 3.75 of 5, partly right" in graded.feedback("partly")
    assert "<script>" not in (graded.out / "feedback/partly.html").read_text()
    assert "no row for this number of workers: 3" in graded.class_page


def test_model_answers_that_were_never_run_do_not_get_all_automatic_points(graded):
    assert graded.score("never-run") == ("10", "15")


@pytest.mark.parametrize(
    ("student", "reason"),
    [
        ("never-run", "hold no record"),
        ("cleared", "hold no record"),
        ("cleared-no-script", "hold no record"),
        ("deleted", "hold no record"),
        ("copied", f"that of '{STUDENT}', but this notebook is that of 'copied'"),
        ("edited", "checksum"),
        ("damaged", "damaged"),
        ("newer", "Upgrade labkit"),
    ],
)
def test_missing_evidence_gets_a_look_and_a_way_to_restore_it(graded, student, reason):
    status, feedback = graded.row(student)["status"], graded.feedback(student)
    assert status.startswith("look:") and reason in status
    assert graded.points[student]["exercise 04.7"] == "0"
    assert "04.7: not checked (up to 5)" in feedback and "need not run again" in feedback
    marks = rows_of(graded.out / "marks.csv")
    assert (student, "exercise 04.7") in [(row["student"], row["exercise"]) for row in marks]


def test_an_earlier_version_keeps_its_total_and_deleting_cells_lowers_none(graded):
    totals = [graded.score(name)[1] for name in ("old", "deleted", "no-metadata", "relabelled")]
    assert totals == ["12", "17", "12", "17"]
    assert (graded.row("old")["status"], graded.points["old"]["exercise 04.7"]) == ("graded", "")
    unchecked, versions = graded.summary["warnings"]
    assert unchecked.startswith("Not checked")
    assert "given: 'no-metadata', 'old'. A lower total is scaled to 17" in versions


def test_entered_points_settle_a_look_and_fit_each_notebooks_own_total(tmp_path):
    notebooks = {"cleared": lab_notebook("04"), "old": without_the_lab(labkit={"version": 1})}
    (tmp_path / "grades").mkdir()
    rows = [
        {"student": "cleared", "exercise": "exercise 04.7", "points": "4"},
        {"student": "old", "exercise": "lesson 04", "points": "10", "out of": "12"},
    ]
    save_rows(tmp_path / "grades/marks.csv", rows)
    graded = grade_notebooks(tmp_path, notebooks)
    assert (graded.score("cleared"), graded.score("old")) == (("4", "17"), ("10", "12"))
    assert graded.summary["to_look_at"] == 0
    assert "not checked" not in graded.feedback("cleared")


ADDED = """
from labkit.exercises import OwnExercise

check = lambda record, _: record.job.cpus / 8
EXERCISES = [OwnExercise(id="04.a", name="x", kind="lab", points=2, question="?", check=check)]
"""


@pytest.mark.parametrize("key", ["exercises", "secret_exercises"])
def test_an_added_lab_is_handed_out_with_its_record_and_graded(tmp_path, key):
    (tmp_path / "added.py").write_text(ADDED)
    record = with_jobs(TABLE, name=job_name_for("04.a", STUDENT))
    notebooks = {"a": holding(TABLE, **stored_form(record.model_copy(update={"exercise": "04.a"})))}
    graded = grade_notebooks(tmp_path, notebooks, course=f'{key} = ["added.py"]')
    assert graded.points["a"]["exercise 04.a"] == "1"
    *_, card, _, check, _ = lesson_as_taught(load_course(tmp_path / "course.toml").lessons["04"])[
        "cells"
    ]
    assert 'labkit.Lab("04.a"' in card["source"] and "lab.record()" in check["source"]
