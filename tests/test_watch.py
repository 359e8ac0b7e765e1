"""How often the scheduler is asked, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from labkit.errors import CommandFailed, SiteUnreachable
from labkit.jobs import watcher
from tests.recordings import SLURM_26


class Scene:
    def __init__(self, monkeypatch, **answers):
        self.now, self.asked, self.answers = 0.0, [], answers
        monkeypatch.setattr(watcher, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.watcher = watcher.Watcher(self.ask, poll_seconds=5)

    def ask(self, command):
        self.asked.append(command.split()[0])
        answer = self.answers[self.asked[-1]]
        if isinstance(answer, Exception):
            raise answer
        return answer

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


@pytest.mark.parametrize("sacct", ["", CommandFailed("Slurm accounting storage is disabled")])
def test_a_job_that_nobody_knows_is_lost_but_not_at_once(monkeypatch, sacct):
    scene = Scene(monkeypatch, squeue="", sacct=sacct)
    scene.watcher.follow("1", "job")
    states = [scene.status_after(60, "1").state for _ in range(watcher.LOST_AFTER)]
    assert states == ["PENDING"] * (watcher.LOST_AFTER - 1) + ["LOST"]
