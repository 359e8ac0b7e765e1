"""Follow many jobs with one question to the scheduler, asked less and less often.

A real controller serves thousands of people. However many loops, forms and threads want a job's
state, they all read it here, and only this file decides when Slurm is asked again.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from labkit.errors import CommandFailed
from labkit.model.records import Status, combine, parent_id
from labkit.schedulers.interface import SLURM, Scheduler

SLOWDOWN = 1.3  # each pause is this much longer than the last ...
LONGEST_PAUSE = 8  # ... up to this many times the site's poll_seconds
LOST_AFTER = 5  # answers in a row that do not know the job
ID_REUSED = "IdReused"  # the reason of a lost job whose id now belongs to another


@dataclass
class _Followed:
    status: Status
    submitted: str  # when, as the scheduler first had it
    misses: int = 0


class Watcher:
    def __init__(
        self, ask: Callable[[str], str], poll_seconds: float, scheduler: Scheduler = SLURM
    ) -> None:
        self._ask = ask
        self._scheduler = scheduler
        self._poll_seconds = poll_seconds
        self._pause = poll_seconds
        self._asked_at = time.monotonic()
        self._jobs: dict[tuple[str, str], _Followed] = {}
        self._queue: list[Status] = []
        self._lock = threading.Lock()
        self.failures = 0  # questions in a row that got no answer
        self.on_news: Callable[[], None] = lambda: None  # how a dashboard that rests is woken

    def follow(self, job_id: str, name: str, submitted: str = "") -> None:
        """Without `submitted`, a later job with the same id would pass for this one."""
        status = Status(job_id, name, "PENDING", submitted=submitted)
        with self._lock:
            self._jobs[job_id, submitted] = _Followed(status, submitted)
        self.expect_news()

    def expect_news(self) -> None:
        """Go back to short pauses, after a submission or a cancellation."""
        self._pause = self._poll_seconds
        self.on_news()

    def seconds_until_due(self) -> float:
        return max(0.0, self._asked_at + self._pause - time.monotonic())

    def status(self, job_id: str, submitted: str = "") -> Status:
        """The job's state, at most one pause old."""
        with self._lock:
            job = self._jobs[job_id, submitted]
            if not job.status.ended:
                self._refresh_if_due()
            return job.status

    def id_is_reused(self, job_id: str, submitted: str) -> bool:
        """Whether the id now means a later job, as it can after a crash. This asks at once."""
        if submitted and self._scheduler.submissions_commands:
            for command in self._scheduler.submissions_commands(job_id):
                with suppress(CommandFailed):
                    return self._scheduler.shows_a_later_job(self._ask(command), submitted)
        return False

    def queue(self) -> list[Status]:
        """All of the user's jobs, from the same answer. Waits until Slurm may be asked again."""
        asked_at = self._asked_at
        while self._asked_at == asked_at:  # another thread's question serves as well
            time.sleep(min(self.seconds_until_due(), 0.25))
            with self._lock:
                self._refresh_if_due()
        return self._queue

    def _refresh_if_due(self) -> None:
        if self.seconds_until_due() == 0:
            try:
                self.failures += 1
                self._refresh()
                self.failures = 0
            finally:  # a controller in trouble needs the pause most of all
                self._asked_at = time.monotonic()
                self._pause = min(self._pause * SLOWDOWN, self._poll_seconds * LONGEST_PAUSE)

    def _refresh(self) -> None:
        jobs = [job for job in self._jobs.values() if not job.status.ended]
        self._queue = self._scheduler.queue(self._ask(self._scheduler.queue_command))
        queued = _by_job(self._queue)
        # The controller forgets a job some minutes after its end. Accounting does not.
        forgotten = [job.status.id for job in jobs if job.status.id not in queued]
        past = self._past(forgotten) if forgotten else {}
        for job in jobs:
            self._update(job, queued.get(job.status.id), past.get(job.status.id))

    def _update(self, job: _Followed, queued: Status | None, past: Status | None) -> None:
        before = job.status
        is_in_doubt = queued.submitted > before.submitted if queued else past is not None
        if is_in_doubt and self.id_is_reused(before.id, job.submitted):
            job.status = Status(before.id, before.name, "LOST", ID_REUSED)
        elif queued:
            job.status, job.misses = self._with_exit_code(queued), 0
        elif past and past.ended:
            job.status = replace(past, name=before.name)
        else:
            job.misses += 1
            if job.misses >= LOST_AFTER:
                job.status = replace(before, state="LOST")

    def _past(self, ids: list[str]) -> dict[str, Status]:
        try:
            reply = self._ask(self._scheduler.accounting_command(ids))
            return _by_job(self._scheduler.past_jobs(reply))
        except CommandFailed:  # not every site keeps accounts
            return {}

    def _with_exit_code(self, status: Status) -> Status:
        if not status.ended or not self._scheduler.exit_code:
            return status
        if status.state == "COMPLETED":
            return replace(status, exit_code=0)
        try:
            code = self._scheduler.exit_code(self._ask(self._scheduler.details_command(status.id)))
        except CommandFailed:  # forgotten in this very moment
            code = None
        return replace(status, exit_code=code)


def _by_job(rows: list[Status]) -> dict[str, Status]:
    tasks = defaultdict(list)
    for row in rows:
        tasks[parent_id(row.id)].append(row)
    return {job_id: combine(job_id, tasks[job_id]) for job_id in tasks}
