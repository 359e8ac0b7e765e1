"""`labkit report` on real jobs, on recorded accounts, and on made-up ones for large sites."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from labkit import Job
from labkit.advice.usage.efficiency import report_on
from labkit.advice.usage.headroom import round_memory
from labkit.advice.usage.reporting import better_request
from labkit.model.records import Node, Partition
from labkit.model.units import GIB, KIB, MIB
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.slurm import accounting
from tests.commands import before_each_command, labkit_json, run_labkit
from tests.recordings import SLURM_26
from tests.sample_jobs import hold, submit
from tests.waiting import eventually

PYTHON_ITSELF = 45 * MIB  # at most, with srun and bash


def assert_peak(report, mib, processes=1):
    assert 0 < report.peak_memory_bytes - mib * MIB < processes * PYTHON_ITSELF, str(report)


def test_steps_tasks_nodes_and_arrays(local):
    one = f"srun -n1 --exact --mem=300M {hold(200, 4)}"
    jobs = {
        "one after another": (f"srun {hold(100)}; srun {hold(200)}", "", 200, 1),
        "side by side": (f"{one} &\n{one} &\nwait", "-N1 -n2", 400, 2),
        "tasks on a node": (f"srun {hold(200)}", "-N1 -n2", 400, 2),
        "a task on each node": (f"srun {hold(200)}", "-N2 -n2", 200, 1),
        "array": (hold("${SLURM_ARRAY_TASK_ID}00"), "--array=1-2", 200, 1),
    }
    runs = [submit(local, f"--mem=700M {options}", lines) for lines, options, *_ in jobs.values()]
    for run, (_, _, mib, processes) in zip(runs, jobs.values(), strict=True):
        report = run.wait().report()
        assert_peak(report, mib, processes)
        assert report.requested_memory_bytes == 700 * MIB
        assert 1.2 <= report.suggested_memory_bytes / report.peak_memory_bytes < 1.5
    assert_peak(local.report(f"{runs[-1].id}_1"), 100)


def test_a_step_that_failed_in_a_job_that_completed(local):
    killed = submit(local, "", f"srun {hold(300, 20)}; echo done")
    failed = submit(local, "--mem=500M", f"{hold(100)}; srun false; echo done")
    report = killed.wait().report()
    assert (report.state, report.suggested_time_seconds) == ("COMPLETED", None)
    assert report.suggested_memory_bytes >= 200 * MIB
    assert "killed for its memory" in str(report)
    assert failed.wait().report().lines == []
    assert "set -e" in str(failed.report()) and "set -e" in str(failed.explain())


def test_the_advice_on_a_job_that_ran_out_of_memory_leads_to_one_that_completes(local):
    request, grows = "--mem=100M", f"{hold(210, 2)}; {hold(450, 2)}"
    for _ in range(4):
        job = submit(local, request, grows).wait()
        if job.state == "COMPLETED":
            break
        report, fix = job.report(), job.explain().causes[0].fix
        assert f"`{report.lines[0]}`" in fix and f"report {job.id}" not in fix
        assert report.suggested_memory_bytes > (report.peak_memory_bytes or 0)
        assert "request to try" in str(report) and "request that fits" not in report.html()
        request = report.lines[0].removeprefix("#SBATCH ")
    assert (job.state, request) == ("COMPLETED", "--mem=800M")
    assert "request that fits" in str(job.report())


def test_a_job_that_ran_out_of_memory_is_told_to_replace_its_request_and_keep_its_cpus(local):
    job = local.submit(Job(hold(300, 20), cpus_per_task=2, memory_per_cpu="50M")).wait()
    assert "in place of the script's line for memory" in job.explain().causes[0].fix
    assert "Ask for fewer" not in str(job.report())


def test_the_script_and_a_step_side_by_side(local):
    report = submit(local, "--mem=700M", f"{hold(200)} & srun {hold(200)}; wait").wait().report()
    assert report.suggested_memory_bytes >= 1.2 * 400 * MIB
    assert "their sum" in str(report)


def test_the_suggested_lines_can_be_pasted(cluster):
    first = submit(cluster, "--mem=2G -c2", f"{hold(240)}; timeout 1 yes >/dev/null; true").wait()
    reply = labkit_json("report", first.id, "--site", cluster.site.name)
    assert reply["requested_memory_bytes"] == 2 * GIB
    assert reply["peak_memory_bytes"] < reply["suggested_memory_bytes"] <= 350 * MIB
    assert 0 < reply["cpu_efficiency"] < 0.5
    assert reply["why_unknown"] == ""
    text = run_labkit("report", first.id, "--site", cluster.site.name).stdout
    assert text.startswith(f"$ sacct --jobs={first.id}")
    assert "of 2 CPUs were busy" in text
    Path("again.sh").write_text("\n".join(["#!/bin/bash", *reply["lines"], hold(240, 2)]))
    assert cluster.submit_script("again.sh").wait().state == "COMPLETED"


def test_a_running_job_has_figures_and_no_suggestion(cluster):
    job = submit(cluster, "--mem=400M", hold(200, 100)).wait_until_started()
    eventually(lambda: (job.report().peak_memory_bytes or 0) > 200 * MIB)
    report = job.report()
    assert_peak(report, 200)
    assert (report.state, report.lines) == ("RUNNING", [])
    assert "$ sstat" in str(report)


def test_what_was_not_measured_is_unknown(local):
    for job, reason in [
        (submit(local, "", "true").wait(), "too short"),
        (submit(local, "--hold", "true"), "has not run|no record of it yet"),
    ]:
        report = job.report()
        assert (report.peak_memory_bytes, report.suggested_memory_bytes) == (None, None)
        assert any(words in str(report) for words in reason.split("|"))
        assert " 0%" not in str(report)


def test_a_site_with_no_accounts(local, folder, monkeypatch):
    job = submit(local, "", "pyhton").wait()
    refusing = "sacct() { echo Slurm accounting storage is disabled >&2; return 1; }"
    before_each_command(local, monkeypatch, refusing)
    report = job.report()
    assert (report.state, report.cpu_efficiency, report.lines) == ("FAILED", None, [])
    assert "storage is disabled" in report.why_unknown
    assert job.explain().causes[0].code == "command-not-found"


def with_lines(*arguments):
    report = report_on(*arguments)
    return replace(report, lines=better_request(report, scheduler_named("slurm")))


def recorded(case):
    return with_lines("1", accounting.usage(SLURM_26[case]["stdout"]), 1, None)


def test_the_accounts_of_a_newer_slurm():
    assert recorded("sacct_timeout").lines == ["#SBATCH --time=00:02:00"]
    assert recorded("sacct_over_memory_srun").lines == ["#SBATCH --mem=800M"]  # it reached 408
    assert recorded("sacct_completed_noconvert").cpu_efficiency == pytest.approx(0.43, abs=0.01)
    assert recorded("sacct_completed_instantly").why_unknown.startswith("too short")
    assert recorded("sacct_array_cancelled_pending").why_unknown == "the job has not run"
    assert recorded("sacct_array_finished").state == "4 COMPLETED, 1 FAILED"


def made_up(state, request, peak, nodes=1, cpus=1, partition=None):
    reply = (
        "JobID|State|Elapsed|Timelimit|TotalCPU|AllocCPUS|NNodes|NTasks|ReqMem|MaxRSS\n"
        f"1|{state}|01:00:00|1-00:00:00|01:00:00|{cpus}|{nodes}||{request}|\n"
        f"1.0|{state}|01:00:00||01:00:00|{cpus}|{nodes}|{cpus}||{peak}\n"
    )
    return with_lines("1", accounting.usage(reply), 30, partition)


@pytest.mark.parametrize("request_", ["8Gn", "2Gc", "32G"])
def test_memory_is_for_each_node_however_the_request_is_written(request_):
    report = made_up("COMPLETED", request_, "1G", nodes=4, cpus=16)
    assert (report.requested_memory_bytes, report.peak_memory_bytes) == (8 * GIB, 4 * GIB)
    assert report.lines == ["#SBATCH --mem=5G", "#SBATCH --time=01:45:00"]


def test_a_job_that_stopped_early_is_never_trimmed():
    assert made_up("FAILED", "8G", "1G").lines == []
    assert made_up("OUT_OF_MEMORY", "8G", "1G").lines == ["#SBATCH --mem=16G"]


def test_no_more_is_suggested_than_a_node_has():
    partition = Partition("p", True, (Node("n", 4, 10 * GIB, 0, 0, "idle"),), 1, None)
    assert made_up("OUT_OF_MEMORY", "8G", "8G", partition=partition).lines == ["#SBATCH --mem=10G"]
    assert "No node" in str(made_up("OUT_OF_MEMORY", "10G", "8G", partition=partition))


@pytest.mark.parametrize("mib", [90, 300, 830, 900, 3400, 3500, 27_000, 500_000])
def test_the_rounding_suits_the_size(mib):
    assert 1.2 * mib * MIB <= round_memory(1.2 * mib * MIB) < 1.2 * 1.4 * mib * MIB


COLUMNS = (
    "|AllocCPUS|Elapsed|JobID|JobIDRaw|MaxRSS|NNodes|NTasks|ReqMem|State|{}Timelimit|TotalCPU|"
)


@pytest.mark.public
@pytest.mark.skipif("LABKIT_TEST_CAPTURES" not in os.environ, reason="no public captures")
@pytest.mark.parametrize(
    ("name", "peak_kib", "cpu_efficiency", "lines"),
    [
        ("array-four-tasks", 6316, 0.024, ["--mem=100M", "--time=00:03:00"]),
        ("many-steps", 8074500, 0.986, ["--mem=11G", "--time=12:00:00"]),
        ("old-reqmem-cancelled-by", 499092, 0.998, ["--mem=600M", "--time=02:15:00"]),
        ("timeout-batch-cancelled", 19855760, 0.505, ["--time=02:00:00"]),
    ],
)
def test_public_captures(name, peak_kib, cpu_efficiency, lines):
    text = Path(os.environ["LABKIT_TEST_CAPTURES"], "sacct", f"{name}.txt").read_text()
    header = COLUMNS.format("Out|" if name.startswith("array") else "")
    first, *_ = tasks = accounting.usage(f"{header}\n{text.replace('^|^', '|')}")
    report = with_lines("1", tasks if "_" in first.id else [first], 30, None)
    assert report.peak_memory_bytes == peak_kib * KIB
    assert report.cpu_efficiency == pytest.approx(cpu_efficiency, abs=0.001)
    assert report.lines == [f"#SBATCH {line}" for line in lines]
