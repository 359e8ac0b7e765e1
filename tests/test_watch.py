"""How often the scheduler is asked, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from labkit.errors import CommandFailed, LoginNeeded, SiteUnreachable
from labkit.jobs import polling, watcher
from labkit.schedulers.choice import scheduler_named
from tests.recordings import SLURM_26


class Scene:
    def __init__(self, monkeypatch, **answers):
        self.now, self.asked, self.answers = 0.0, [], answers
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        monkeypatch.setattr(polling, "time", clock)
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


@pytest.mark.parametrize("sacct", ["", CommandFailed("Slurm accounting storage is disabled")])
def test_a_job_that_nobody_knows_is_lost_but_not_at_once(monkeypatch, sacct):
    scene = Scene(monkeypatch, squeue="", sacct=sacct)
    scene.watcher.follow("1", "job")
    states = [scene.status_after(60, "1").state for _ in range(watcher.LOST_AFTER)]
    assert states == ["PENDING"] * (watcher.LOST_AFTER - 1) + ["LOST"]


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
