"""Keep the status of all of a site's submitted jobs up to date, with one query for them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from labkit.errors import CommandFailed
from labkit.jobs.merging import KnownJobs
from labkit.jobs.polling import Poller, backing_off
from labkit.model.records import Status, combine, tasks_by_job
from labkit.schedulers.interface import Query, Scheduler

T = TypeVar("T")

ID_REUSED = "IdReused"  # the reason of a lost job whose id now belongs to another


class Ask(Protocol):
    """A function that runs a query on the site, such as `Session.ask`."""

    def __call__(self, query: Query[T], /) -> T: ...


@dataclass
class _Watched:
    status: Status
    submitted: str  # its first submit time, which a requeue changes in `status`


class Watcher:
    """Holds the latest status of each job. However many threads read them, one query serves all."""

    def __init__(self, ask: Ask, scheduler: Scheduler, poll_seconds: float) -> None:
        # Its answer is the queue, together with the jobs that are known to have left it.
        self.poller = Poller(self._refresh, backing_off(poll_seconds))
        self.poller.start_with_a_pause()
        self.on_news: Callable[[], None] = lambda: None  # wakes a dashboard that has stopped
        self._ask = ask
        self._scheduler = scheduler
        self._known = KnownJobs(ask, scheduler)
        self._jobs: dict[tuple[str, str], _Watched] = {}

    def follow(self, job_id: str, name: str, submitted: str = "") -> None:
        """Start to watch a job. `submitted` tells it from a later job that gets the same id."""
        status = Status(job_id, name, "PENDING", submitted=submitted)
        with self.poller.lock:
            self._jobs[job_id, submitted] = _Watched(status, submitted)
            self._known.expect(status)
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

    def look_back(self) -> None:
        """Make the next reply include the jobs that ended in the last day."""
        self._known.look_back()

    def all_jobs(self) -> list[Status]:
        """Ask at once for the user's jobs, with those that ended in the last day."""
        with self.poller.lock:
            self.look_back()
            return self._refresh()

    def id_is_reused(self, job_id: str, submitted: str) -> bool:
        """Ask at once whether the id now means a later job, as it can after a crash."""
        query = self._scheduler.is_id_reused(job_id, submitted) if submitted else None
        try:
            return self._ask(query) if query else False
        except CommandFailed:  # nobody knows the id, so it has not been used again
            return False

    def _refresh(self) -> list[Status]:
        queue = self._ask(self._scheduler.queue())
        tasks = self._known.update(queue)
        known, queued = tasks_by_job(tasks), tasks_by_job(queue)
        for job in self._jobs.values():
            if not job.status.ended and (its_tasks := known.get(job.status.id)):
                self._update(job, its_tasks, is_queued=job.status.id in queued)
        return tasks

    def _update(self, job: _Watched, tasks: list[Status], is_queued: bool) -> None:
        before = job.status
        now = combine(before.id, tasks)
        may_be_another_job = now.submitted > before.submitted or (now.ended and not is_queued)
        if may_be_another_job and self.id_is_reused(before.id, job.submitted):
            job.status = Status(before.id, before.name, "LOST", ID_REUSED)
        elif is_queued:
            job.status = self._with_exit_code(now)
        elif now.ended:
            job.status = replace(now, name=before.name)

    def _with_exit_code(self, status: Status) -> Status:
        """Add the exit code of a job that has ended, since squeue does not show it."""
        if not status.ended or status.exit_code is not None or status.state == "LOST":
            return status
        if status.state == "COMPLETED":
            return replace(status, exit_code=0)
        try:
            details = self._ask(self._scheduler.details(status.id))
        except CommandFailed:  # the scheduler has forgotten the job in this very moment
            return status
        if status.state == "FAILED" and not details.worst_exit_code:
            return status  # it has forgotten the task that failed
        return replace(status, exit_code=details.worst_exit_code)
