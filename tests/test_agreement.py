"""Every view of a job agrees with sacct, also once the queue has forgotten some of its tasks.

The jobs are real, in a seeded mix. LABKIT_TEST_MIXES=20 tries that many mixes instead of one,
and follows each until the queue has forgotten all of it.
"""

import os
import random
import re
import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

import labkit
from labkit import practice
from labkit.errors import JobRefused
from tests.commands import json_here
from tests.sample_jobs import submit
from tests.waiting import eventually

SEEDS = range(int(os.environ.get("LABKIT_TEST_MIXES", "1")))
SCATTERED = "1,3,5,8,13,21,34,55,89,144,233,377,610,987"  # more than squeue prints by default


@pytest.fixture
def forgetful(local):
    """The practice cluster, whose queue now forgets a job within about ten seconds of its end."""
    file = Path(practice.status().folder, "etc", "slurm.conf")
    usual = file.read_text()
    file.write_text(f"{usual}MinJobAge=2\n")
    try:
        local.ask("scontrol reconfigure")
        yield local
    finally:
        file.write_text(usual)
        local.ask("scontrol reconfigure")
        assert re.search(r"MinJobAge += 300", local.ask("scontrol show config"))


def tasks_of(job_id):
    """The job's number, and the indices in its id. This shares no code with labkit."""
    number, _, text = job_id.partition("_")
    indices = []
    for first, last, step in re.findall(r"(\d+)-?(\d*):?(\d*)", text.partition("%")[0]):
        indices += range(int(first), int(last or first) + 1, int(step or 1))
    return number, indices or [None]


def task_states(rows):
    """Each task's state, by job and index. sacct can leave a started task in the shared row too."""
    jobs = {}
    for job_id, state in sorted(rows, key=lambda row: "[" not in row[0]):
        number, indices = tasks_of(job_id)
        jobs.setdefault(number, {}).update(dict.fromkeys(indices, state.split()[0]))
    return jobs


def raw(cluster, command):
    reply = cluster.shell(f"SLURM_BITSTR_LEN=0 {command}").stdout
    return task_states(line.split("|") for line in reply.splitlines())


def overall(tasks):
    order = ["RUNNING", "PENDING", "FAILED", "CANCELLED", "COMPLETED"]
    return min(tasks.values(), key=order.index)


def counts_in(words, tasks):
    """The counts in "2 FAILED, 1 RUNNING". A lone state stands for all the tasks."""
    counts = {state: int(n) for n, state in re.findall(r"(?<![\d_])(\d+) ([A-Z_]+)", words)}
    return counts or {words.split()[-1]: len(tasks)}


class Mix:
    """One job of each kind, in a random order and shape. Some tasks wait for a file to appear."""

    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.failed = self.submit("", "exit 3")
        kinds = [self.plain, self.early_failure, self.throttled, self.held, self.dependent]
        kinds += [self.given_up, self.random.choice(kinds)]
        self.jobs, self.to_cancel, self.over_dependency = [self.failed], [], []
        self.jobs += [kind() for kind in self.random.sample(kinds, len(kinds))]

    def submit(self, options, lines):
        name = self.random.choice(["plain", "a|b", "with space", "1.5"])
        return submit(self.cluster, f"-J {shlex.quote(name)} {options}", lines)

    def plain(self):
        return self.submit("", f"{self.gate}; exit {self.random.choice([0, 1])}")

    def early_failure(self):
        """Its last task outlives the others, and completes."""
        last = self.random.randint(1, 4)
        bad = self.random.randrange(last)
        lines = f"case $SLURM_ARRAY_TASK_ID in {bad}) exit 2;; {last}) {self.gate};; esac"
        return self.submit(f"--array=0-{last}", lines)

    def throttled(self):
        quick = self.random.randint(0, 2)
        job = self.submit("--array=0-9%2", f"(( SLURM_ARRAY_TASK_ID < {quick} )) || sleep 300")
        self.to_cancel.append(job)
        return job

    def given_up(self):
        """It is cancelled at once, so the queue soon forgets its row of waiting tasks."""
        job = self.submit(f"--array=0-9%2 {self.random.choice(['', '--hold'])}", "sleep 300")
        job.cancel()
        return job

    def held(self):
        job = self.submit(f"--hold --array={self.random.choice([SCATTERED, '0-20:5'])}", "true")
        self.to_cancel.append(job)
        return job

    def dependent(self):
        array = self.random.choice(["", "--array=0-3"])
        job = self.submit(f"-d afterok:{self.failed.id} --kill-on-invalid-dep=yes {array}", "true")
        self.over_dependency.append(job)
        return job

    gate = "until [ -e go ]; do sleep 0.5; done"

    def queue(self):
        jobs = raw(self.cluster, "squeue --me --states=all --noheader --format='%i|%T'")
        return {job.id: jobs[job.id] for job in self.jobs if job.id in jobs}

    def truth(self):
        """sacct's states, or None while it is behind the queue."""
        ids = ",".join(job.id for job in self.jobs)
        jobs = raw(self.cluster, f"sacct -X -n -P --jobs={ids} --format=JobID,State")
        queue = self.queue()
        is_level = all(queue[i].items() <= jobs.get(i, {}).items() for i in queue)
        return jobs if is_level and len(jobs) == len(self.jobs) else None

    def queued_states(self):
        return {state for tasks in self.queue().values() for state in tasks.values()}


def assert_lines(lines, truth):
    lines = {line.id: line for line in lines}
    for job_id, tasks in truth.items():
        line = lines[job_id]
        assert line.state == overall(tasks), job_id
        assert (line.tasks or {line.state: 1}) == Counter(tasks.values()), job_id


def assert_agreement(mix, open_board):
    """Hold the views that have followed the jobs, and new ones, against sacct."""
    truth, newcomer = eventually(mix.truth), labkit.Cluster(mix.cluster.site)
    listed = [(job["id"], job["state"]) for job in json_here("jobs", "--all")["jobs"]]
    listed = [row for row in listed if tasks_of(row[0])[0] in truth]
    assert task_states(listed) == truth
    assert sum(len(tasks_of(row[0])[1]) for row in listed) == sum(map(len, truth.values()))

    (board := labkit.dashboard(newcomer)).close()
    assert_lines(board.jobs, truth)
    with suppress(AssertionError):  # the next line says what differs
        eventually(lambda: all(_shows(open_board, i, tasks) for i, tasks in truth.items()), 20)
    assert_lines(open_board.jobs, truth)

    for job in mix.jobs:
        tasks = truth[job.id]
        picked_up = labkit.Cluster(newcomer.site).job(job.id)
        assert (job.state, picked_up.state) == (overall(tasks),) * 2, job.id
        assert job.state != "FAILED" or (job.exit_code and job.exit_code == picked_up.exit_code)
        explanation = newcomer.explain(job.id)
        assert counts_in(explanation.heading, tasks) == Counter(tasks.values()), job.id
        assert counts_in(newcomer.report(job.id).state, tasks) == Counter(tasks.values()), job.id
        for command in re.findall("`(sacct [^`]*)`", str(explanation)):
            assert "CANCELLED by" in newcomer.ask(command)
        codes = [cause.code for cause in explanation.causes]
        assert (codes == ["dependency-never-satisfied"]) == (job in mix.over_dependency), job.id
    for line in [*board.jobs, *open_board.jobs]:
        if line.id in [job.id for job in mix.over_dependency]:
            assert "depends on" in line.why


def _shows(board, job_id, tasks):
    lines = (line for line in board.jobs if line.id == job_id)
    return any((line.tasks or {line.state: 1}) == Counter(tasks.values()) for line in lines)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_views_agree_with_sacct(forgetful, seed):
    board = labkit.dashboard(forgetful)
    mix = Mix(forgetful, seed)
    # All that can end by itself has ended, and the queue has forgotten it.
    eventually(lambda: mix.failed.id not in mix.queue())
    eventually(lambda: mix.queued_states() <= {"RUNNING", "PENDING"})
    assert_agreement(mix, board)

    forgetful.cancel(*(job.id for job in mix.to_cancel))
    Path("go").touch()
    eventually(lambda: not mix.queued_states() & {"RUNNING", "PENDING", "COMPLETING"})
    assert_agreement(mix, board)

    if len(SEEDS) > 1:
        eventually(lambda: not mix.queue())
        assert_agreement(mix, board)
    board.close()
    # The ids that `labkit jobs --all` prints can be typed, and so can any task's.
    forgotten = tuple(f"{job.id}_[" for job in mix.jobs if job.id not in mix.queue())
    row = next(job.id for job in forgetful.jobs(ended=True) if job.id.startswith(forgotten))
    for job_id in (row, re.sub(r"\[(\d+).*", r"\1", row)):
        states = forgetful.explain(job_id).state, forgetful.report(job_id).state
        assert states == ("CANCELLED", "CANCELLED")


def test_a_job_does_not_run_after_a_failed_one_that_the_queue_has_forgotten(forgetful, capsys):
    failed, done = (forgetful.submit(labkit.Job(each, memory="100M")) for each in ("false", "true"))
    eventually(lambda: not {failed.id, done.id} & {*forgetful.ask("squeue -h -t all -o%i").split()})
    with pytest.raises(JobRefused, match=f"job {failed.id}, which ended as FAILED"):
        forgetful.submit(labkit.Job("true", after=[done, failed]))
    assert forgetful.submit(labkit.Job("true", after=[done, 7])).wait().state == "COMPLETED"
    assert "knows no job 7" in capsys.readouterr().err


def test_a_job_that_follows_an_array_with_a_failed_task_gets_a_warning(forgetful, capsys):
    array = forgetful.submit(
        labkit.Job("test $SLURM_ARRAY_TASK_ID = 1 && sleep 300", array="0-1", memory="100M")
    )
    eventually(lambda: "FAILED" in [task.state for task in forgetful.accounting(array.id)])
    later = forgetful.submit(labkit.Job("true", after=array))
    assert f"whose task {array.id}_0 ended as FAILED" in capsys.readouterr().err
    array.cancel()
    assert later.wait().state == "CANCELLED"
