"""Keep the status of all of a site's submitted jobs up to date, with one query for them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from labkit.errors import CommandFailed
from labkit.jobs.merging import merge
from labkit.jobs.polling import Poller, backing_off
from labkit.model.records import Status, combine, tasks_by_job
from labkit.schedulers.interface import Query, Scheduler

T = TypeVar("T")

LOST_AFTER = 5  # replies in a row that do not know the job
ID_REUSED = "IdReused"  # the reason of a lost job whose id now belongs to another


class Ask(Protocol):
    """A function that runs a query on the site, such as `Session.ask`."""

    def __call__(self, query: Query[T], /) -> T: ...


@dataclass
class _Watched:
    status: Status
    submitted: str  # its first submit time, which a requeue changes in `status`
    misses: int = 0


class Watcher:
    """Holds the latest status of each job. However many threads read them, one query serves all."""

    def __init__(self, ask: Ask, scheduler: Scheduler, poll_seconds: float) -> None:
        self.poller = Poller(self._refresh, backing_off(poll_seconds))  # its answer is the queue
        self.poller.start_with_a_pause()
        self.on_news: Callable[[], None] = lambda: None  # wakes a dashboard that has stopped
        self._ask = ask
        self._scheduler = scheduler
        self._jobs: dict[tuple[str, str], _Watched] = {}

    def follow(self, job_id: str, name: str, submitted: str = "") -> None:
        """Start to watch a job. `submitted` tells it from a later job that gets the same id."""
        status = Status(job_id, name, "PENDING", submitted=submitted)
        with self.poller.lock:
            self._jobs[job_id, submitted] = _Watched(status, submitted)
        self.expect_news()

    def expect_news(self) -> None:
        """Go back to short pauses, after a submission or a cancellation."""
        self.poller.hurry()
        self.on_news()

    def last_known(self, job_id: str, submitted: str = "") -> Status:
        """The job's status in the latest reply. This never asks the scheduler."""
        return self._jobs[job_id, submitted].status

    def has_ended(self, job_id: str, submitted: str = "") -> bool:
        """Whether the job was seen to end. This never asks the scheduler either."""
        return (job_id, submitted) in self._jobs and self.last_known(job_id, submitted).ended

    def status(self, job_id: str, submitted: str = "") -> Status:
        """The job's status, which is at most one pause old."""
        if not self.last_known(job_id, submitted).ended:
            self.poller.ask_if_due()
        return self.last_known(job_id, submitted)

    def queue(self) -> list[Status]:
        """Wait for the next reply, and return all of the user's jobs in it."""
        return next(self.poller.answers())

    def id_is_reused(self, job_id: str, submitted: str) -> bool:
        """Ask at once whether the id now means a later job, as it can after a crash."""
        query = self._scheduler.is_id_reused(job_id, submitted) if submitted else None
        try:
            return self._ask(query) if query else False
        except CommandFailed:  # nobody knows the id, so it has not been used again
            return False

    def _refresh(self) -> list[Status]:
        jobs = [job for job in self._jobs.values() if not job.status.ended]
        queue = self._ask(self._scheduler.queue())
        queued = tasks_by_job(queue)
        recorded = self._recorded([job.status.id for job in jobs if job.status.id not in queued])
        for job in jobs:
            self._update(job, queued.get(job.status.id, []), recorded.get(job.status.id, []))
        return queue

    def _recorded(self, ids: list[str]) -> dict[str, list[Status]]:
        try:
            return tasks_by_job(self._ask(self._scheduler.accounting(ids)).statuses) if ids else {}
        except CommandFailed:  # not every site keeps accounting records
            return {}

    def _update(self, job: _Watched, queued: list[Status], recorded: list[Status]) -> None:
        before = job.status
        tasks = merge(before.id, queued, recorded)
        now = combine(before.id, tasks) if tasks else None
        may_be_another_job = now and (not queued or now.submitted > before.submitted)
        if may_be_another_job and self.id_is_reused(before.id, job.submitted):
            job.status = Status(before.id, before.name, "LOST", ID_REUSED)
        elif now and queued:
            job.status, job.misses = self._with_exit_code(now), 0
        elif now and now.ended:
            job.status = replace(now, name=before.name)
        else:
            job.misses += 1
            if job.misses >= LOST_AFTER:
                job.status = replace(before, state="LOST")

    def _with_exit_code(self, status: Status) -> Status:
        """Add the exit code of a job that has ended, since squeue does not show it."""
        if not status.ended or status.exit_code is not None:
            return status
        if status.state == "COMPLETED":
            return replace(status, exit_code=0)
        try:
            details = self._ask(self._scheduler.details(status.id))
        except CommandFailed:  # the scheduler has forgotten the job in this very moment
            return status
        return replace(status, exit_code=details.worst_exit_code)
