"""Crashes and interrupted starts, on a cluster of this file's own."""

import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import labkit
from labkit import Job, practice
from labkit.errors import CommandFailed
from labkit.practice import daemons, recovery
from labkit.practice.state import Started, State, practice_folder
from tests.faults import in_a_terminal, is_gone, kill, stopped_cleanly, works
from tests.waiting import eventually


@pytest.fixture(scope="module")
def home(practice_cluster, tmp_path_factory):
    home = tmp_path_factory.mktemp("faults")
    if (unpacked := Path(practice_cluster.folder, "programs")).exists():
        shutil.copytree(unpacked, home / "practice/programs", symlinks=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABKIT_HOME", str(home))
        yield home
        practice.down()


@pytest.fixture
def own(home, folder):
    practice.up()
    return labkit.connect("practice")


def counting(name, then="true", **fields):
    """A job that adds a line to the file `name` each time that it runs."""
    return Job(f"echo ran | tee -a {name}; {then}", name=name, memory="100M", **fields)


def runs_of(name):
    return len(Path(name).read_text().splitlines()) if Path(name).exists() else 0


def held(cluster, name):
    return cluster.submit_script(cluster.save(counting(name)), options=["--hold"])


def held_across_a_stop(cluster, *names):
    """Every five seconds, Slurm 22.05 marks new jobs as being written to the accounts. A job that
    is saved with that mark can never be released, so wait until the mark has come and gone."""
    jobs = [held(cluster, name) for name in names]
    for job in jobs:
        eventually(lambda job=job: cluster.accounting(job.id), 120)
        cluster.ask(f"scontrol hold {job.id}")  # any change waits for the mark to go
    return jobs


def release(cluster, job):
    """Slurm refuses this until it has found its accounts again."""
    eventually(lambda: cluster.shell(f"scontrol release {job.id}").exit_code == 0, 120)


def until(name):
    return f"until [ -e {name} ]; do sleep 0.1; done"


def stop_the_controller():
    """Asked to stop, it saves at once, and not seconds later."""
    controller = psutil.Process(practice.status().daemons["slurmctld"])
    controller.terminate()
    eventually(lambda: is_gone(controller))


def saved_state():
    stop_the_controller()
    saved = (practice_folder() / "state/job_state").read_bytes()
    practice.up()
    return saved


def crash_back_to(saved):
    """Kill slurmctld before its next save, however long the steps since then have taken."""
    kill(practice.status().daemons["slurmctld"])
    (practice_folder() / "state/job_state").write_bytes(saved)


def test_jobs_run_while_the_accounts_are_down(own):
    """First in the file, because a database that has never been stopped is the frailest."""
    kill(*(practice.status().daemons[name] for name in ("mariadbd", "slurmdbd")))
    job = own.submit(counting("unaccounted")).wait(timeout=120)
    assert (job.state, job.output()) == ("COMPLETED", "ran\n")
    assert "accounting is missing or down" in str(job.report())
    assert practice.up().running
    # The controller has kept the record, and delivers it when it next tries.
    eventually(lambda: [usage.state for usage in own.accounting(job.id)] == ["COMPLETED"], 120)
    assert works()


def test_a_killed_controller_runs_nothing_twice_and_gives_no_id_again(own):
    running = own.submit(counting("running", until("end"))).wait_until_started()
    ending = own.submit(counting("ending", until("go"))).wait_until_started()
    starting, waiting = held_across_a_stop(own, "starting", "waiting")
    saved = saved_state()
    forgotten = own.submit(counting("forgotten", "sleep 600"))
    release(own, starting)
    Path("go").touch()
    eventually(lambda: runs_of("forgotten"))
    eventually(lambda: not {ending.id, starting.id} & {job.id for job in own.jobs()})
    crash_back_to(saved)
    said = []
    practice.up(said.append)
    assert "may be LOST" in said[0]
    assert set(re.findall("[0-9]+", said[1])) == {ending.id, starting.id}
    assert "must not run twice" in said[1]
    later = own.submit(counting("later"))
    assert int(later.id) > int(forgotten.id)
    release(own, waiting)
    Path("end").touch()
    jobs = (running, waiting, later, ending, starting, forgotten)
    *states, last = (job.wait(timeout=120).state for job in jobs)
    assert states == ["COMPLETED"] * 3 + ["CANCELLED"] * 2
    assert last == "LOST"
    assert [runs_of(job.status().name) for job in jobs] == [1] * 6
    assert "no record of it any more" in str(forgotten.explain())
    assert forgotten.output().startswith("ran\n")


def test_a_job_is_never_mistaken_for_a_later_one_with_its_id(own, monkeypatch):
    """As on a real site, where nobody moves the next id on after a crash."""
    monkeypatch.setattr(recovery, "last_job_id", lambda: 0)
    saved = saved_state()
    finished = own.submit(counting("finished")).wait()
    first, second = held(own, "first"), held(labkit.Cluster(own.site), "second")
    crash_back_to(saved)
    time.sleep(1)  # Slurm counts whole seconds
    practice.up()
    ids = own.ask("for n in 1 2 3; do sbatch --parsable --hold second.sh; done").split()
    assert ids == [finished.id, first.id, second.id]
    second.cancel()
    picked_up = labkit.Cluster(own.site).job(first.id)
    for job in (first, second, picked_up):
        assert job.wait(timeout=120).state == "LOST"
        assert "given its id to a later job" in job.explain().heading
        job.cancel()
    assert finished.state == "COMPLETED"
    for question in (finished.explain, finished.report, finished.accounting, first.report):
        with pytest.raises(CommandFailed, match="given its id to a later job"):
            question()
    assert {job.id for job in own.jobs() if job.state == "PENDING"} == set(ids)
    own.cancel(*ids)


def test_after_a_reboot_waiting_jobs_run_and_old_process_ids_are_left_alone(own):
    running = own.submit(counting("running", "echo $$ $PPID; exec sleep 600"))
    pids = eventually(lambda: running.output().split()[1:])
    [waiting] = held_across_a_stop(own, "waiting")
    stop_the_controller()
    kill(*filter(None, practice.status().daemons.values()), *map(int, reversed(pids)))
    state = State.load()
    shutil.rmtree(state.scratch)
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            state.daemons = {
                name: Started(pid=bystander.pid, birth=daemon.birth)
                for name, daemon in state.daemons.items()
            }
            state.save()
            for file in practice_folder().glob("run/*.pid"):
                file.write_text(f"{bystander.pid}\n")
            assert not any(practice.status().daemons.values())
            said = []
            assert practice.up(said.append).running
            assert bystander.poll() is None
        finally:
            bystander.kill()
    assert f"died when the cluster stopped: {running.id}." in "".join(said)
    release(own, waiting)
    assert waiting.wait(timeout=120).state == "COMPLETED"
    assert running.wait(timeout=120).state in ("CANCELLED", "NODE_FAIL")
    assert (runs_of("running"), runs_of("waiting")) == (1, 1)


def processes_of_the_cluster():
    """Found without labkit's own records: every daemon runs in the practice folder."""
    found = set()
    for process in psutil.process_iter(["cwd"]):
        place = process.info["cwd"] or ""
        if place.startswith(str(practice_folder())) and not is_gone(process):
            found.add(process.pid)
    return found


# The real command, which sends itself a signal just after a daemon's process has been made.
_UP_UNTIL = """
import os, sys
from labkit.cli import main
from labkit.practice.state import State
name, number = sys.argv[1], int(sys.argv[2])
record = State.record
def stop_first(state, started, daemon):
    if started == name:
        os.killpg(0, number)
    record(state, started, daemon)
State.record = stop_first
sys.argv[1:] = ["cluster", "up"]
main()
"""


def test_up_can_be_stopped_at_every_stage(home, folder):
    practice.down()
    for stage in daemons.STAGES:
        with in_a_terminal(
            sys.executable, "-c", _UP_UNTIL, stage[-1], str(signal.SIGINT.value)
        ) as up:
            stopped_cleanly(up)
        eventually(lambda: not processes_of_the_cluster())
        assert State.load().scratch is None
    with in_a_terminal(
        sys.executable, "-c", _UP_UNTIL, "slurmctld", str(signal.SIGKILL.value)
    ) as up:
        assert up.wait() == -signal.SIGKILL
    before = practice.status().daemons
    assert before["slurmdbd"] and not before["slurmctld"]
    assert practice.up().daemons["slurmdbd"] == before["slurmdbd"]
    assert processes_of_the_cluster()
    assert works()
    practice.down()
    eventually(lambda: not processes_of_the_cluster())
