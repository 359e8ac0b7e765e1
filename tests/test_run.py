"""`labkit run`: real papermill on the practice cluster's nodes."""

from pathlib import Path

import nbformat
import pytest

import labkit
from tests import course
from tests.commands import json_here
from tests.grading import rows_of
from tests.notebook_runs import notebook, where_it_stopped
from tests.sites import like_practice
from tests.waiting import eventually


def test_parameters_inputs_and_results(cluster, folder):
    (folder / "má data.txt").write_text("in")
    name = notebook(
        "import os, pathlib\nprint(*map(os.getenv, ['SLURMD_NODENAME', 'SLURM_CPUS_PER_TASK']))",
        "pathlib.Path('výsledek.txt').write_text(open('má data.txt').read() + repr((n, word)))",
    )
    before = (folder / name).read_bytes()
    reply = json_here(
        *("run", "-p", "n", "-2.5", name, "-p", "word", "$(a) 'b' \"c\"", "--out", "done/a.ipynb"),
        *("--result", "výsledek.txt", "--cpus-per-task", "2"),
        *("--wait", "--site", cluster.site.name),
    )
    assert (reply["state"], reply["exit_code"], "cpu1 2" in reply["output"]) == (
        "COMPLETED",
        0,
        True,
    )
    assert (folder / "výsledek.txt").read_text() == "in" + repr((-2.5, "$(a) 'b' \"c\""))
    assert nbformat.read("done/a.ipynb", as_version=4).cells[2].outputs[0].text == "cpu1 2\n"
    assert (folder / name).read_bytes() == before


def test_a_run_in_a_folder_with_braces_records_what_made_it(local, folder, monkeypatch):
    (folder / "{n}").mkdir()
    monkeypatch.chdir(folder / "{n}")
    labkit.run_notebook(notebook("n"), {"n": 7}, out="done.ipynb").wait()
    made = nbformat.read("done.ipynb", as_version=4).metadata
    assert (made.labkit_run.site, made.papermill.parameters) == ("practice", {"n": 7})
    assert made.labkit_run.on_the_site.papermill == made.papermill.version


def test_runs_keep_to_their_own_files_and_replace_no_later_edit(cluster, folder):
    (folder / "sub/plots").mkdir(parents=True)
    (folder / "sub/helper.py").write_text("value = 'A'")
    name = notebook(
        "import helper\nopen('plots/r.txt', 'w').write(helper.value)", name="sub/a.ipynb"
    )
    gate = cluster.submit(labkit.Job("sleep 2", memory="100M"))
    options = {"cluster": cluster, "results": ["sub/plots/r.txt", "none.png"], "after": gate}
    first = labkit.run_notebook(name, **options)
    (folder / "sub/helper.py").write_text("value = 'B'")
    second = labkit.run_notebook(name, **options)
    assert second.wait().notes == ["It did not write none.png."]
    assert "has changed since you submitted" in first.wait().notes[1]
    assert (folder / "sub/plots/r.txt").read_text() == "B"
    assert (first.folder / "points/0/sub/plots/r.txt").read_text() == "A"
    first.out.write_text("my notes")
    json_here("wait", first.id, "--site", cluster.site.name)
    assert first.out.read_text() == "my notes"


def test_a_failure_comes_back_marked_and_explained_even_to_a_later_process(cluster):
    name = notebook("print('first')", "import nosuchthing", "print('never')")
    site = ("--site", cluster.site.name)
    submitted = json_here("run", name, "--out", "out.ipynb", *site)
    for _ in range(2):
        assert json_here("wait", submitted["id"], *site, status=1)["state"] == "FAILED"
        note, cell, content = where_it_stopped("out.ipynb")
        assert "nosuchthing" in note and "Fix:" in note
        assert cell.outputs[0].ename == "ModuleNotFoundError"
        assert content.cells[-1].outputs == []


@pytest.mark.parametrize(
    ("cell", "state", "words"),
    [
        ("import time; time.sleep(900)", "TIMEOUT", "time-limit"),
        ("import time; x = b'x' * 2**29; time.sleep(900)", "FAILED", "out-of-memory"),
    ],
)
def test_a_killed_run_returns_the_notebook_as_far_as_it_got(local, cell, state, words):
    started = labkit.run_notebook(notebook("print('first')", cell, "1"), memory="400M", time="2")
    if state == "TIMEOUT":
        saved = started.folder / "points/0/executed.ipynb"
        eventually(lambda: saved.exists() and '"first\\n"' in saved.read_text())
        assert local.shell(f"scontrol update JobId={started.id} EndTime=now+2").exit_code == 0
    assert started.wait().state == state
    note, stopped, content = where_it_stopped(started.out)
    assert (stopped.source, state in note, words in note) == (cell, True, True)
    assert content.cells[1].outputs[0].text == "first\n"


def test_a_sweep_becomes_a_table(local, folder):
    (folder / "data").mkdir()
    (folder / "data/base").write_text("10")
    name = notebook(
        "import numpy\nseconds = numpy.float64(open('data/' + 'base').read()) + 6 / n",
        "open('data/own.txt', 'w').write(word)",
    )
    site = like_practice("practice-ssh", limits={"array_size": 3})
    reply = json_here(
        *("run", name, "--sweep", "n", "0..1", "--sweep", "word", "=a,b", "--collect", "seconds"),
        *("--input", "data", "--at-once", "2", "--out", "t.csv", "--wait", "--site", site),
        status=1,
    )
    assert len(reply["ids"]) == 2
    rows = [
        (r["n"], r["word"], r["seconds_"], r["state"], r["error"][:4])
        for r in rows_of(folder / "t.csv")
    ]
    assert rows == [
        ("0", "'=a", "", "FAILED", "Zero"),
        ("0", "b", "", "FAILED", "Zero"),
        ("1", "'=a", "16.0", "COMPLETED", ""),
        ("1", "b", "16.0", "COMPLETED", ""),
    ]
    assert (folder / "t.csv").read_text().startswith("point,n,word,seconds_,state,seconds,error\n")
    points = Path(reply["folder"], "points")
    assert [(points / f"{n}/data/own.txt").read_text() for n in (2, 3)] == ["=a", "b"]
    assert not list(points.glob("*/data/base"))


def test_a_thousand_points_are_one_array(local):

    gate = local.submit(labkit.Job("sleep 900", memory="100M"))
    started = labkit.run_notebook(notebook("n"), sweep={"n": range(1000)}, after=gate)
    [job] = started.jobs
    assert f"{job.id}_[0-999]" in [each.id for each in local.jobs()]
    job.cancel()
    assert {row["state"] for row in started.wait().rows} == {"CANCELLED"}


def test_a_lesson_runs_on_a_node_and_submits_its_own_jobs(local, folder):
    """It needs every CPU of the partition `normal`, so the notebook itself goes to the other."""
    lesson = course.LESSONS[6]
    nbformat.write(course.with_model_answers(nbformat.read(lesson, as_version=4)), lesson.name)
    options = ("-p", "quick", "True", "--partition", "gpu", "--site", "practice-ssh")
    reply = json_here("run", lesson.name, *options, "--wait")
    assert course.faults(lesson, nbformat.read(reply["out"], as_version=4)) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.ipynb", "-p", "wrod", "1"], "Did you mean word?"),
        (["a.ipynb", "--sweep", "m", "1,2"], "no parameter 'm'"),
        (["a.ipynb", "-p", "n"], "a name and a value"),
        (["a.ipynb", "-p", "n=1", "x"], "a name and a value"),
        (["a.ipynb", "-p", "n", "1", "--sweep", "n", "1,2"], "both fixed and swept"),
        (["a.ipynb", "--sweep", "n", "5..1"], "list of values"),
        (["a.ipynb", "--sweep", "n", "1..99999999999"], "over 100,000 points"),
        (["a.ipynb", "--sweep", "n", "0.1..0.5"], "must be whole"),
        (["a.ipynb", "--sweep", "n", "1", "--sweep", "n", "2"], "swept twice"),
        (["a.ipynb", "--out", "cut.ipynb/x"], "Cannot write"),
        (["a.ipynb", "--collect", "wrod"], "no variable"),
        (["a.ipynb", "--mem", "4.2G"], "4301M"),
        (["a.ipynb", "--out", "a.ipynb"], "would replace"),
        (["a.ipynb", "--input", "none.txt"], "not found"),
        (["a.ipynb", "--wiat"], "no option --wiat"),
        (["cut.ipynb"], "not a whole notebook"),
        (["list.ipynb"], "not a whole notebook"),
        (["none.ipynb"], "Cannot read"),
        (["julia.ipynb"], "kernel 'julia-1.10'"),
    ],
)
def test_bad_input_stops_before_anything_is_submitted(local, folder, arguments, words):
    notebook("1", name="a.ipynb"), notebook("1", name="julia.ipynb", kernel="julia-1.10")
    (folder / "cut.ipynb").write_bytes((folder / "a.ipynb").read_bytes()[:-30])
    (folder / "list.ipynb").write_text("[]")
    assert words in json_here("run", *arguments, status=2)["error"]
    assert not (folder / "runs").exists()
