"""A line that is cut, a kernel that restarts and Ctrl-C, while jobs are submitted and followed."""

import os
import shlex
import shutil
import signal
import tempfile
import time
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

import labkit
from labkit import Job
from labkit.errors import SiteUnreachable
from labkit.schedulers.slurm import slurm_commands, slurm_replies
from tests.commands import json_here
from tests.faults import LABKIT, Gate, in_a_terminal, stopped_cleanly
from tests.notebook_runs import notebook
from tests.sample_jobs import SMALL, named
from tests.sites import like_practice
from tests.stand_in_programs import stand_in
from tests.waiting import eventually

WRITES_AFTER_GO = "until [ -e go ]; do sleep 0.1; done; echo made >> out.txt"


def test_a_result_that_an_earlier_job_left_is_not_fetched(cluster, folder):
    results = ["old.txt", "same.txt", "old plots", "new plots"]
    both = "echo 1 > same.txt; mkdir -p 'new plots'; echo 1 > 'new plots/a'"
    once = "echo 1 > old.txt; mkdir -p 'old plots'; echo 1 > 'old plots/a'"
    first = cluster.submit(Job(f"{both}; {once}", results=results, **SMALL)).wait()
    assert first.missing_results == []
    (folder / "old.txt").write_text("my notes")
    second = cluster.submit(Job(both, results=results, **SMALL))
    for job in (second, labkit.Cluster(cluster.site).job(second.id)):
        assert job.wait().summary().endswith("It did not write old.txt, old plots.")
    assert (folder / "old.txt").read_text() == "my notes"


def test_a_requeued_job_is_still_the_same_job(local):
    script = local.save(Job("sleep 600", **SMALL))
    job = local.submit_script(script, options=["--requeue"]).wait_until_started()
    before = job.status().submitted
    time.sleep(1)  # Slurm counts whole seconds
    local.ask(f"scontrol requeue {job.id}")
    eventually(lambda: job.status().submitted > before or job.status().ended)
    assert labkit.Cluster(local.site).job(job.id).state == job.state == "PENDING"
    job.cancel()
    assert job.wait().state == "CANCELLED"
    accounts = slurm_commands.submit_times(job.id)
    rows = eventually(lambda: "CANCELLED" in (reply := local.ask(accounts)) and reply)
    assert not slurm_replies.shows_a_later_job(rows, before)
    assert slurm_replies.shows_a_later_job(rows, "2020-01-01T00:00:00")


@pytest.mark.needs("ssh")
def test_a_wait_rides_out_a_short_cut_and_reports_a_long_one(local, folder, tmp_path):
    cuts = tmp_path / "cuts"  # a line for each call that is still to be cut off in mid-answer
    cuts.touch()
    quoted = shlex.quote(str(cuts))
    lines = f'[ -s {quoted} ] || exec ssh "$@"; sed -i 1d {quoted}; ssh "$@" | head -c 40; exit 255'
    ssh, there = stand_in(tmp_path, "ssh", lines), tmp_path / "there"
    cluster = labkit.connect(like_practice("practice-ssh", ssh_program=ssh, work_folder=str(there)))
    job = cluster.submit(Job(WRITES_AFTER_GO, results="out.txt", **SMALL))
    cuts.write_text("\n" * 2)
    assert job.wait_until_started().state == "RUNNING"
    cuts.write_text("\n" * 3)
    with pytest.raises(SiteUnreachable, match=f"(?s)dropped.*not cancelled.*labkit wait {job.id}"):
        job.wait()
    (there / "go").touch()
    eventually(lambda: job.status().ended)
    cuts.write_text("\n")
    with pytest.raises(SiteUnreachable, match=f"has ended.*labkit wait {job.id}"):
        job.wait()
    assert not (folder / "out.txt").exists()
    assert (job.wait().state, (folder / "out.txt").read_text()) == ("COMPLETED", "made\n")


@pytest.mark.needs("ssh")
def test_a_line_that_stays_down_in_a_run_says_where_to_look(local, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("labkit.connection.at_most_once.PAUSES", (0,))
    script = shlex.quote(str(tmp_path / "script"))
    lines = f'tee {script} | ssh "$@"; grep -q receipt=.labkit {script} && exit 255; exit 0'
    site = like_practice("practice-ssh", ssh_program=stand_in(tmp_path, "ssh", lines))
    run = notebook("1", name="cut.ipynb")
    error = json_here("run", run, "--site", site, status=1)["error"]
    [kept] = (folder / "runs").iterdir()
    assert "may have been submitted" in error and kept.name in error
    assert "submit the same script" not in error
    assert len(named(local, "cut")) == 1


def test_a_kernel_that_restarts_during_a_wait_picks_its_job_up(local, folder):
    manager, client = start_new_kernel(cwd=str(folder))
    try:
        job = f"labkit.Job({WRITES_AFTER_GO!r}, name='restarted', results='out.txt', memory='100M')"
        site = like_practice("practice-ssh", work_folder=str(folder / "there"))
        connect = f"import labkit; cluster = labkit.connect({site!r})"
        client.execute(f"{connect}; job = cluster.submit({job}); open('waits', 'w'); job.wait()")
        eventually((folder / "waits").exists)
        manager.restart_kernel(now=True)
        client.wait_for_ready(timeout=120)
        (folder / "there/go").touch()
        again = f"{connect}; assert cluster.job().wait().state == 'COMPLETED'"
        assert client.execute_interactive(again, timeout=120)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert (folder / "out.txt").read_text() == "made\n"
    assert len(named(local, "restarted")) == 1


def site_that_stops_at(program, gate, tmp_path):
    """practice-ssh, on which `program` waits at the gate after it has done its work."""
    real = labkit.connect("practice").site.path
    found = shlex.quote(shutil.which(program, path=os.pathsep.join([*real, os.defpath])))
    lines = f'{found} "$@"; status=$?; [ "$1" = --version ] || {{ {gate.lines}; }}; exit $status'
    stand_in(tmp_path / "bin", program, lines)
    path = [str(tmp_path / "bin"), *real]
    return like_practice("practice-ssh", path=path, work_folder=str(tmp_path / "there"))


def has_taken_its_signals(process):
    """Two that arrive together count as one."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return "ShdPnd:\t0000000000000000" in status and "(sleeping)" in status


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_during_sbatch_makes_one_job_and_says_so(local, folder, tmp_path, presses):
    gate, name = Gate(tmp_path), f"pressed-{presses}"
    site = site_that_stops_at("sbatch", gate, tmp_path)
    script = local.save(Job("true", name=name, **SMALL))
    with in_a_terminal(*LABKIT, "submit", script, "--site", site) as submit:
        gate.wait()
        os.killpg(submit.pid, signal.SIGINT)
        if presses == 2:
            eventually(lambda: has_taken_its_signals(submit))
            os.killpg(submit.pid, signal.SIGINT)
            submit.wait(timeout=60)
        gate.open()
        said = stopped_cleanly(submit)
    [job_id] = named(local, name)
    if presses == 1:
        assert f"labkit wait {job_id}" in said
    else:
        assert "may have been submitted" in said
        assert json_here("submit", script, "--site", site)["id"] == job_id
    assert json_here("wait", job_id, "--site", site)["state"] == "COMPLETED"


def test_ctrl_c_at_every_stage_of_a_run(local, folder, tmp_path):
    name = notebook("open('out.txt', 'w').write('made')", name="stopped.ipynb")

    def stopped_in(program, *arguments):
        place = Path(tempfile.mkdtemp(dir=tmp_path))
        gate = Gate(place)
        site = site_that_stops_at(program, gate, place)
        site = like_practice(site, work_folder=str(tmp_path / "there"))
        with in_a_terminal(*LABKIT, *arguments, "--site", site) as command:
            gate.wait()
            os.killpg(command.pid, signal.SIGINT)
            if program != "sbatch":
                command.wait(timeout=60)
            gate.open()
            return stopped_cleanly(command)

    run = ("run", name, "--result", "out.txt", "--out", "done.ipynb", "--wait")
    stopped_in("tar", *run)  # as it is sent
    assert (list((folder / "runs").iterdir()), named(local, "stopped")) == ([], [])
    said = stopped_in("sbatch", *run)
    [job_id] = named(local, "stopped")
    assert f"labkit wait {job_id}" in said
    stopped_in("squeue", "wait", job_id)
    assert f"labkit wait {job_id}" in stopped_in("tar", "wait", job_id)  # as it is fetched
    assert not [*folder.glob(".labkit-*"), *folder.glob("done.ipynb")]
    site = like_practice("practice-ssh")
    assert json_here("wait", job_id, "--site", site)["state"] == "COMPLETED"
    assert (folder / "out.txt").read_text() == "made"
    nbformat.validate(nbformat.read("done.ipynb", as_version=4))
    assert named(local, "stopped") == [job_id]
