"""A disk that is really full or read-only, and grading that is stopped as it writes."""

import sys

import nbformat
import pytest

import labkit
from labkit import Job
from labkit.errors import JobRefused
from tests.commands import json_here
from tests.faults import (
    BAD_DISKS,
    LABKIT,
    contents,
    in_a_terminal,
    on_a_bad_disk,
    stopped_cleanly,
)
from tests.grading import rows_of, save_rows
from tests.notebook_runs import notebook, where_it_stopped
from tests.sample_jobs import SMALL, named
from tests.sites import like_practice
from tests.submissions import answered, write_folder

each_disk = pytest.mark.parametrize("kind", BAD_DISKS)


def failure(kind, result):
    assert result.returncode in (1, 2), result.stderr
    assert BAD_DISKS[kind] in result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


@each_disk
def test_a_script_that_cannot_be_saved_leaves_the_last_one(local, folder, kind):
    local.save(Job("echo 1", name="unsaved"))
    before = contents(folder)
    program = """import labkit, sys
cluster = labkit.connect("practice")
cluster.save(labkit.Job("echo 1", name="unsaved"))
try:
    cluster.submit(labkit.Job("echo " + "2" * 10_000, name="unsaved"))
except labkit.errors.BadInput as error:
    sys.exit(str(error))"""
    result = on_a_bad_disk(kind, folder, sys.executable, "-c", program)
    assert "Cannot save the script" in failure(kind, result)
    assert (contents(folder), named(local, "unsaved")) == (before, [])


@each_disk
def test_a_run_that_cannot_be_put_together_is_not_submitted(local, folder, kind):
    name = notebook("1", name="cramped.ipynb")
    before = contents(folder)
    result = on_a_bad_disk(kind, folder, *LABKIT, "run", name, free=4096)
    assert "Nothing was submitted" in failure(kind, result)
    assert (contents(folder), named(local, "cramped")) == (before, [])


def test_a_notebook_that_cannot_be_fetched_stays_on_the_site(local, folder):
    name, site = notebook("print('x' * 50_000)"), ("--site", "practice-ssh")
    (folder / "done.ipynb").write_text("an earlier run's")
    job_id = json_here("run", name, "--out", "done.ipynb", *site)["id"]
    before = contents(folder)
    for kind in BAD_DISKS:
        result = on_a_bad_disk(kind, folder, *LABKIT, "wait", job_id, *site, free=8192)
        assert "originals are unharmed" in failure(kind, result)
        assert contents(folder) == before
    assert json_here("wait", job_id, *site)["state"] == "COMPLETED"
    assert len(nbformat.read("done.ipynb", as_version=4).cells[-1].outputs[0].text) == 50_001


def test_a_node_that_cannot_save_the_notebook_returns_the_last_whole_copy(local):
    cramped = labkit.connect(like_practice("practice", setup=["ulimit -f 1000"]))
    large = "display({'image/png': 'A' * 2_000_000}, raw=True)"
    run = labkit.run_notebook(notebook("print('first')", large), cluster=cramped).wait()
    _, stopped, content = where_it_stopped(run.out)
    assert (run.state, stopped.source) == ("FAILED", large)
    assert content.cells[1].outputs[0].text == "first\n"
    assert "File too large" in run.jobs[0].output()
    assert not list(run.folder.rglob("*.part"))


def test_a_site_that_cannot_write_a_job_down_makes_none(local, tmp_path):
    setup = ["trap '' XFSZ", "ulimit -f 0"]
    site = like_practice("practice-ssh", setup=setup, work_folder=str(tmp_path / "there"))
    with pytest.raises(JobRefused, match="File too large"):
        labkit.connect(site).submit(Job("true", name="unwritten", **SMALL))
    assert named(local, "unwritten") == []


def test_a_job_whose_receipt_cannot_be_saved_still_gives_its_id(local, labkit_home):
    (labkit_home / "jobs").mkdir(exist_ok=True)
    script = local.save(Job("echo fine", name="no-receipt", **SMALL))
    result = on_a_bad_disk("read-only", labkit_home / "jobs", *LABKIT, "submit", script, "--wait")
    [job_id] = named(local, "no-receipt")
    assert f"Submitted batch job {job_id}\nfine\n" in result.stdout
    assert "could not save its receipt" in json_here("wait", job_id, status=2)["error"]


@pytest.fixture
def marked(tmp_path, grade_here):
    """A class that has been graded, and in whose marks.csv the instructor has since typed."""
    path = write_folder(tmp_path / "class", {"a.ipynb": answered("02"), "b.ipynb": answered("02")})
    out = grade_here(path).out
    first, *others = rows_of(out / "marks.csv")
    save_rows(out / "marks.csv", [first | {"points": "1", "comment": "typed by hand"}, *others])
    return path, out


@pytest.mark.slow
def test_grades_that_cannot_be_saved_lose_no_mark(marked, grade_here):
    path, out = marked
    before = contents(out)
    for kind in BAD_DISKS:
        result = on_a_bad_disk(kind, out, *LABKIT, "grade", path, "--out", out)
        assert ("Grade again before you upload" in failure(kind, result)) == (kind == "full")
        assert contents(out) == before
    assert "typed by hand" in grade_here(path).feedback("a")


# The real command, which presses Ctrl-C itself as it calls a step of grading/whole_class.py.
_GRADE_UNTIL = """
import os, signal, sys
from labkit.cli import main
from labkit.grading import whole_class
name = sys.argv.pop(1)
step = getattr(whole_class, name)
def stop_first(*arguments):
    os.killpg(0, signal.SIGINT)
    return step(*arguments)
setattr(whole_class, name, stop_first)
main()
"""


@pytest.mark.slow
def test_ctrl_c_before_and_after_the_answers_run_loses_no_mark(marked, grade_here):
    path, out = marked
    for name in ("list_files", "ready_judge", "score_class", "write_whole"):
        command = (sys.executable, "-c", _GRADE_UNTIL, name, "grade", path, "--out", out)
        with in_a_terminal(*command) as grade:
            said = stopped_cleanly(grade)
        assert "Stopped." in said
        assert ("Grade again before you upload" in said) == (name == "write_whole")
        assert "typed by hand" in (out / "marks.csv").read_text()
    graded = grade_here(path)
    assert (graded.summary["checked"], "typed by hand" in graded.feedback("a")) == (0, True)
    assert not list(out.rglob("*.part"))
