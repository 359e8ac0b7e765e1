"""labkit on a live PBS server, with job history on or off. They run only with LABKIT_TEST_PBS=1.

qsub must be on PATH. The default queue needs a node with two CPUs that shares this machine's files.
"""

import subprocess
import sys
from pathlib import Path

import pytest

import labkit
from labkit import Job
from tests.commands import json_here, run_here
from tests.notebook_runs import notebook
from tests.waiting import eventually


@pytest.fixture
def pbs(folder, monkeypatch):
    Path("pbs.toml").write_text(
        f"version = 1\nscheduler = 'pbs'\npoll_seconds = 0.2\nenvironment = '{sys.prefix}'\n"
    )
    monkeypatch.setenv("LABKIT_SITE", str(folder / "pbs.toml"))
    cluster = labkit.connect()
    yield cluster
    cluster.shell('qselect -u "$USER" | xargs -r qdel')
    eventually(lambda: not cluster.jobs())


def by_hand(cluster, lines):
    Path("job.sh").write_text(f"#!/bin/bash\n{lines}\n")
    return cluster.submit_script("job.sh")


def test_every_job_is_listed_and_can_be_cancelled(pbs):
    jobs = [pbs.submit(Job("sleep 100", name=f"nap{n}")) for n in range(4)]
    array = pbs.submit(Job("sleep 100", array="0-2"))
    assert len(pbs.jobs()) == 7
    for job in (array, *reversed(jobs)):
        assert run_here("cancel", job.id.partition(".")[0].removesuffix("[]")).returncode == 0
    assert [job.wait().state for job in (*jobs, array)] == ["CANCELLED"] * 5


def test_many_jobs_each_get_their_own_end(pbs):
    jobs = [pbs.submit(Job(f"echo {n}; exit {n % 3}")) for n in range(12)]
    eventually(lambda: not pbs.jobs())
    ends = [(job.wait().state, job.exit_code, job.output()) for job in jobs]
    assert ends == [("FAILED" if n % 3 else "COMPLETED", n % 3, f"{n}\n") for n in range(12)]


@pytest.mark.parametrize("directive", ["", "#PBS -S /bin/bash"])
def test_a_script_written_by_hand(pbs, directive):
    Path("a.sh").write_text(f"{directive}\nshopt -q login_shell && echo $SHELL\ntrue\n")
    assert json_here("submit", "a.sh", "--wait")["exit_code"] == 0
    failed = by_hand(pbs, f"{directive}\nnosuchprogram").wait()
    assert (failed.exit_code, pbs.explain(failed.id).causes[0].code) == (127, "command-not-found")


def test_a_time_limit_and_an_array_with_one_failure(pbs):
    late = by_hand(pbs, "#PBS -l walltime=00:00:02\nsleep 200")
    array = pbs.submit(Job("exit $((SLURM_ARRAY_TASK_ID == 1))", array="0-2"))
    assert (array.wait().state, late.wait().state) == ("FAILED", "TIMEOUT")
    assert late.explain().causes[0].code == "time-limit"
    assert "2 COMPLETED, 1 FAILED" in str(array.explain())


def test_repeated_directives_are_read_as_qsub_reads_them(pbs):
    queue = pbs.hardware().partition(None).name
    lines = ["-N a -q none -A a -j oe -l walltime=100", "-N b", f"-q {queue} -A b -j n"]
    job = by_hand(pbs, "\n".join(f"#PBS {line}" for line in [*lines, "-l walltime=200 -h"]))
    said = subprocess.run(["qstat", "-f", job.id], capture_output=True, text=True).stdout
    script = pbs.scheduler.parse_script(job.script)
    for key, value in (
        ("Job_Name", script.request.name),
        ("queue", script.request.partition),
        ("Account_Name", script.options["account"]),
        ("Join_Path", script.options["join"]),
        (
            "Resource_List.walltime",
            "{:02}:{:02}:{:02}".format(0, *divmod(script.request.time_seconds, 60)),
        ),
    ):
        assert f"    {key} = {value}\n" in said


def test_a_sweep_and_the_doctor(pbs):
    rows = json_here("run", notebook("n * 2"), "--sweep", "n", "1..20", "--wait")["rows"]
    assert [row["result"] for row in rows] == [str(2 * n) for n in range(1, 21)]
    with Path("pbs.toml").open("a") as file:
        file.write(f"[partitions]\ncpu = '{pbs.hardware().partition(None).name}'\n")
    assert json_here("doctor")["ok"]
