"""How often the scheduler is asked, on a clock that the test moves."""

import time
from types import SimpleNamespace

import pytest

from labkit.errors import CommandFailed, LoginNeeded, SiteUnreachable
from labkit.jobs import merging, polling, watcher
from labkit.model.records import Status
from labkit.schedulers.choice import scheduler_named
from tests.recordings import SLURM_26

NO_ACCOUNTING = CommandFailed("Slurm accounting storage is disabled")


class Scene:
    def __init__(self, monkeypatch, **answers):
        self.now, self.asked, self.answers = 0.0, [], answers
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        monkeypatch.setattr(polling, "time", clock)
        monkeypatch.setattr(merging, "time", SimpleNamespace(**vars(time) | vars(clock)))
        self.watcher = watcher.Watcher(self.ask, scheduler_named("slurm"), poll_seconds=5)

    def sleep(self, seconds):
        self.now += max(seconds, 1e-6)

    def ask(self, query):
        self.asked.append(query.program)
        answer = self.answers[self.asked[-1]]
        if isinstance(answer, Exception):
            raise answer
        return query.read(answer)

    def status_after(self, seconds, job_id):
        self.now += seconds
        return self.watcher.status(job_id)


def test_fifty_busy_loops_cost_under_two_calls_a_minute(monkeypatch):
    ids = [str(number) for number in range(50)]
    scene = Scene(monkeypatch, squeue="".join(f"{i}|RUNNING|n1|None|job\n" for i in ids))
    for job_id in ids:
        scene.watcher.follow(job_id, "job")
    for _ in range(3600):
        states = {scene.status_after(1 / 50, job_id).state for job_id in ids}
    assert states == {"RUNNING"}
    assert set(scene.asked) == {"squeue"}
    assert 60 < len(scene.asked) < 120


def test_a_controller_in_trouble_is_not_asked_again_at_once(monkeypatch):
    scene = Scene(monkeypatch, squeue=SiteUnreachable("down"))
    scene.watcher.follow("1", "job")
    with pytest.raises(SiteUnreachable):
        scene.status_after(5, "1")
    scene.status_after(1, "1")
    assert scene.asked == ["squeue"]


def test_a_job_that_left_the_queue_is_found_in_the_accounts(monkeypatch):
    scene = Scene(monkeypatch, squeue="", sacct=SLURM_26["sacct_timeout"]["stdout"])
    scene.watcher.follow("1", "mine")
    status = scene.status_after(5, "1")
    assert (status.name, status.state) == ("mine", "TIMEOUT")
    scene.status_after(500, "1")
    assert scene.asked == ["squeue", "sacct"]


@pytest.mark.parametrize("sacct", ["", NO_ACCOUNTING])
def test_a_job_that_nobody_knows_is_lost_but_not_at_once(monkeypatch, sacct):
    scene = Scene(monkeypatch, squeue="", sacct=sacct)
    scene.watcher.follow("1", "job")
    states = [scene.status_after(60, "1").state for _ in range(merging.LOST_AFTER)]
    assert states == ["PENDING"] * (merging.LOST_AFTER - 1) + ["LOST"]


def rows(*tasks):
    return "".join(f"{task.replace(' ', '|')}||None|job\n" for task in tasks)


def test_a_long_array_costs_two_queries_of_accounting(monkeypatch):
    """The queue keeps each ended task for three replies."""
    scene = Scene(monkeypatch, sacct="")
    scene.watcher.follow("1", "job")
    for now in range(101):
        ended = [f"1_{n} {'COMPLETED' if n else 'CANCELLED'}" for n in range(now)][-3:]
        live = [f"1_{now} RUNNING"] * (now < 100) + [f"1_[{now + 1}-99%1] PENDING"] * (now < 99)
        scene.answers |= {"squeue": rows(*ended, *live), "scontrol": ""}
        status = scene.status_after(40, "1")
    assert (status.state, scene.asked.count("sacct")) == ("CANCELLED", 2)


@pytest.mark.parametrize(
    ("before", "pause", "state"),
    [
        ("1_0 FAILED", 600, "FAILED"),
        ("1_0 RUNNING", 600, "LOST"),
        ("1_0 PENDING", 600, "LOST"),
        ("1_0 PENDING", 40, "COMPLETED"),  # it cannot have run, so it was cancelled by itself
    ],
)
def test_with_no_accounting_a_forgotten_task_still_counts(monkeypatch, before, pause, state):
    scene = Scene(monkeypatch, squeue=rows(before, "1_1 RUNNING"), sacct=NO_ACCOUNTING, scontrol="")
    scene.watcher.follow("1", "job")
    assert scene.status_after(5, "1").state == "RUNNING"
    scene.answers["squeue"] = rows("1_1 COMPLETED")
    states = [scene.status_after(pause, "1").state for _ in range(merging.LOST_AFTER)]
    assert states[-1] == state and (state == "COMPLETED" or "COMPLETED" not in states)


@pytest.mark.parametrize(
    ("queued", "recorded", "merged"),
    [
        # The waiting tasks were cancelled one by one, which leaves a row with the array's own id.
        ("1 CANCELLED", "1_0 FAILED; 1 CANCELLED", "1 CANCELLED; 1_0 FAILED"),
        ("", "1_0 COMPLETED; 1 CANCELLED", "1 CANCELLED; 1_0 COMPLETED"),
        ("1 CANCELLED", "1_0 FAILED; 1_[0-2] CANCELLED", "1_0 FAILED; 1_[1-2] CANCELLED"),
        # Accounting is behind.
        ("1_[0-9%2] CANCELLED", "1 CANCELLED", "1_[0-9%2] CANCELLED"),
        ("1_1 RUNNING", "1_0 FAILED; 1_[0-1] PENDING; 1 RUNNING", "1_0 FAILED; 1_1 RUNNING"),
        ("1_1 COMPLETED", "1_0 RUNNING", "1_0 RUNNING; 1_1 COMPLETED"),
    ],
)
def test_each_task_counts_once_among_slurms_odd_rows(queued, recorded, merged):
    def tasks(text):
        return [Status(row.split()[0], "", row.split()[1]) for row in text.split(";") if row]

    assert merging.merge(tasks(queued), tasks(recorded)) == tasks(merged)


def test_a_task_that_is_requeued_loses_its_old_end(monkeypatch):
    scene = Scene(monkeypatch, sacct="")
    scene.watcher.follow("1", "job")
    for first, second in [("FAILED", "RUNNING"), ("PENDING", "RUNNING"), ("COMPLETED",) * 2]:
        scene.answers["squeue"] = rows(f"1_0 {first}", f"1_1 {second}")
        status = scene.status_after(40, "1")
    assert status.state == "COMPLETED"


def test_only_the_oldest_ended_jobs_are_forgotten(monkeypatch):
    monkeypatch.setattr(merging, "MOST_REMEMBERED", 3)
    scene = Scene(monkeypatch)
    for number in range(1, 10):
        scene.answers["squeue"] = rows("0 RUNNING", f"{number} FAILED")
        tasks = scene.watcher.queue()
    assert [task.id for task in tasks] == ["0", "5", "6", "7", "8", "9"]
    assert set(scene.asked) == {"squeue"}


def test_the_loop_backs_off_and_ends_at_its_timeout(monkeypatch):
    scene = Scene(monkeypatch, squeue="")
    moments = [round(scene.now, 1) for _ in scene.watcher.poller.answers(timeout=30)]
    assert moments == [5, 11.5, 20]
    assert scene.now == pytest.approx(30)


@pytest.mark.parametrize(("error", "tries"), [(SiteUnreachable, 3), (LoginNeeded, 1)])
def test_the_loop_asks_a_silent_site_again_but_never_repeats_a_login(monkeypatch, error, tries):
    scene, heard = Scene(monkeypatch, squeue=error("no")), []
    with pytest.raises(error):
        next(scene.watcher.poller.answers(on_failure=heard.append))
    assert (len(scene.asked), len(heard)) == (tries, tries - 1)
