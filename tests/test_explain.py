"""`labkit explain` on real jobs and on files. tests/test_rules.py tries every rule."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import labkit
from labkit.errors import BadInput
from labkit.jobs import logs
from labkit.schedulers.slurm import slurm_commands
from tests.commands import before_each_command, labkit_json, run_labkit
from tests.recordings import SLURM_26
from tests.sample_jobs import submit
from tests.waiting import eventually

HOG = "python -c \"import time; x = b'x' * 2**28; time.sleep(20)\""


def codes(explanation):
    return [cause.code for cause in explanation.causes]


def test_real_failures(cluster):
    failures = {
        "out-of-memory": ("", f"srun {HOG}"),
        "command-not-found": ("-o %x.%4j.%N.log", "pyhton pi.py"),
        "python-module-missing": ("-e %j.err", "python -c 'import numpi'; cat result.txt"),
        "segfault": ("", "python -c 'import ctypes; ctypes.string_at(0)'"),
        "log-not-writable": ("-o absent/%j.out", "true"),
    }
    jobs = {code: submit(cluster, *failure) for code, failure in failures.items()}
    for code, job in jobs.items():
        explanation = job.wait().explain()
        assert (codes(explanation)[:1], explanation.failed) == ([code], True), str(explanation)
    cause = jobs["python-module-missing"].explain().causes[0]
    assert (cause.source, cause.line) == (f"{jobs['python-module-missing'].id}.err", 3)
    assert cause.evidence == "ModuleNotFoundError: No module named 'numpi'"


def test_why_a_job_waits(local):
    failed = submit(local, "", "false").wait()
    held = submit(local, "--hold", "true")
    waiting = {
        "held-by-user": held,
        "waiting-begin-time": submit(local, "--begin=now+1hour", "true"),
        "waiting-dependency": submit(local, f"-d afterok:{held.id}", "true"),
        "dependency-never-satisfied": submit(local, f"-d afterok:{failed.id}", "true"),
    }
    for code, job in waiting.items():
        eventually(lambda job=job, code=code: codes(job.explain()) == [code], seconds=20)
    assert f"scontrol release {held.id}" in held.explain().causes[0].fix
    held.cancel()
    assert codes(held.wait().explain()) == ["cancelled"]


def test_a_clean_job_has_no_cause_and_a_strange_failure_is_called_unknown(local):
    clean, strange = submit(local, "", "echo 0 errors"), submit(local, "", "echo flux low; exit 3")
    assert labkit_json("explain", clean.wait().id)["causes"] == []
    reply = labkit_json("explain", strange.wait().id, exit_status=1)
    assert (reply["causes"], reply["tail"]) == ([], "flux low")
    assert "unknown" in run_labkit("explain", strange.id).stdout


def test_the_failed_task_of_an_array_is_found(local):
    job = submit(local, "--array=1-3", "[ $SLURM_ARRAY_TASK_ID != 2 ] || pyhton").wait()
    explanation = job.explain()
    assert "2 COMPLETED, 1 FAILED" in explanation.heading
    assert explanation.causes[0].source == f"slurm-{job.id}_2.out"
    assert codes(local.explain(f"{job.id}_1")) == []


def test_a_cancelled_task_is_not_blamed_for_another_that_failed(local):
    job = submit(local, "--array=0-3%1", "[ $SLURM_ARRAY_TASK_ID = 0 ] && exit 3; sleep 300")
    eventually(lambda: (f"{job.id}_1", "RUNNING") in [(t.id, t.state) for t in local.jobs()])
    job.cancel()
    explanation = job.wait().explain()
    assert (job.state, explanation.state, codes(explanation)) == ("FAILED", "FAILED", [])


def test_a_job_that_the_controller_has_forgotten(local, monkeypatch):
    job = submit(local, "", "pyhton").wait()
    eventually(lambda: local.ask(slurm_commands.work_folder(job.id)).strip())
    job.accounting()
    forgetting = "squeue() { return 1; }; scontrol() { echo Invalid job id >&2; return 1; }"
    before_each_command(local, monkeypatch, forgetting)
    assert codes(job.explain()) == ["command-not-found"]


def test_a_log_on_the_site_is_read_whole_in_pieces(cluster, monkeypatch):
    monkeypatch.setattr(logs, "PIECE", 20_000)
    job = submit(cluster, "", "seq 9000; pyhton; seq 9000; false").wait()
    assert job.explain().causes[0].line == 9001


@pytest.mark.parametrize("command", ["explain", "report", "watch-memory"])
def test_an_unknown_job(local, command):
    assert "There is no job 7" in labkit_json(command, "7", exit_status=2)["error"]
    assert "not a job id" in labkit_json(command, "7;ls", exit_status=2)["error"]


def test_a_failed_job_in_a_notebook_is_explained_once_without_being_asked(local):
    cells = [
        "from labkit import Job, connect; cluster = connect()",
        "cluster.submit(Job('pyhton')).wait()",
        "run = cluster.submit(Job('pyhton')).wait()",
        "run = cluster.submit(Job('pyhton')).wait(explain=False)",
        "cluster.submit(Job('true')).wait()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute()
    html = ["".join(o.data.get("text/html", "") for o in c.outputs) for c in notebook.cells]
    assert [text.count("no command called pyhton") for text in html] == [0, 1, 1, 0, 0]


def test_a_refusal_through_a_pipe(local):
    refusal = local.shell("sbatch -p nromal --wrap=true").stderr
    command = [sys.executable, "-m", "labkit", "explain", "--file", "-", "--json"]
    result = subprocess.run(command, input=refusal, capture_output=True, text=True)
    [cause] = json.loads(result.stdout)["causes"]
    assert (result.returncode, cause["code"]) == (1, "invalid-partition")
    assert cause["message"] and cause["fix"]


def test_the_words_of_a_newer_slurm():
    for case in ("squeue_controller_down", "sbatch_controller_down"):
        assert codes(labkit.explain_text(SLURM_26[case]["stderr"])) == ["controller-down"]


@pytest.mark.slow
def test_an_instructors_rules_on_the_command_line(folder):
    Path("a.log").write_text("flux low\n")
    Path("a.toml").write_text(
        'version = 1\n[[rule]]\ncode = "flux"\nmatch = ["flux low"]\nmessage = "M"\nfix = "F"\n'
    )
    assert labkit_json("explain", "--file=a.log")["causes"] == []
    reply = labkit_json("explain", "--file=a.log", "--rules=a.toml", exit_status=1)
    assert reply["causes"][0]["code"] == "flux"


def test_a_logs_words_stay_text():
    explanation = labkit.explain_text("bash: <img>\x1b]0;x\x07: command not found")
    assert codes(explanation) == ["command-not-found"]
    assert "<img>" not in explanation.html()
    assert "\x1b" not in str(explanation) + str(labkit.explain_text("\x1b[2J"))


def test_a_letter_that_the_terminal_lacks_is_escaped(folder):
    Path("a.log").write_text("bash: můj: command not found\n")
    done = run_labkit("explain", "--file=a.log", PYTHONIOENCODING="ascii")
    assert r"no command called m\u016fj" in done.stdout


@pytest.mark.slow
def test_what_is_no_log(folder):
    Path("a.bin").write_bytes(bytes(range(256)) * 9)
    for name, words in [("a.bin", "binary"), (".", "Is a directory"), ("absent", "No such")]:
        with pytest.raises(BadInput, match=words):
            labkit.explain_file(name)
    assert "--file" in run_labkit("explain", "a.bin").stderr
    assert run_labkit("explain").returncode == 2


@pytest.mark.parametrize("end", ["\n", "\r", ""], ids=repr)
@pytest.mark.slow
def test_a_log_is_never_held_whole(folder, end):
    with Path("a.log").open("w", newline="") as log:
        log.writelines(f"step 1 of many, loss 0.5 {end}" * 40_000 for _ in range(40))
        log.write("\nSegmentation fault\n")
    labkit.explain_text("")  # the rules are loaded once
    tracemalloc.start()
    explanation = labkit.explain_file("a.log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert codes(explanation) == ["segfault"]
    assert peak < Path("a.log").stat().st_size / 2
