"""Follow many jobs with one question to the scheduler, asked less and less often.

A real controller serves thousands of people. However many loops, forms and threads want a job's
state, they all read it here, and only this file decides when Slurm is asked again.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from labkit.errors import CommandFailed
from labkit.records import Status, combine, parent_id
from labkit.schedulers.scheduler import SLURM, Scheduler
from labkit.schedulers.slurm import replies

SLOWDOWN = 1.3  # each pause is this much longer than the last ...
LONGEST_PAUSE = 8  # ... up to this many times the site's poll_seconds
LOST_AFTER = 5  # answers in a row that do not know the job


class Watcher:
    def __init__(
        self, ask: Callable[[str], str], poll_seconds: float, scheduler: Scheduler = SLURM
    ) -> None:
        self._ask = ask
        self._scheduler = scheduler
        self._poll_seconds = poll_seconds
        self._pause = poll_seconds
        self._asked_at = time.monotonic()
        self._jobs: dict[str, Status] = {}
        self._misses: dict[str, int] = {}
        self._queue: list[Status] = []
        self._lock = threading.Lock()
        self.on_news: Callable[[], None] = lambda: None  # how a dashboard that rests is woken

    def follow(self, job_id: str, name: str) -> None:
        with self._lock:
            self._jobs[job_id] = Status(job_id, name, "PENDING")
            self._misses[job_id] = 0
        self.expect_news()

    def expect_news(self) -> None:
        """Go back to short pauses, after a submission or a cancellation."""
        self._pause = self._poll_seconds
        self.on_news()

    def seconds_until_due(self) -> float:
        return max(0.0, self._asked_at + self._pause - time.monotonic())

    def status(self, job_id: str) -> Status:
        """The job's state, at most one pause old."""
        with self._lock:
            if not self._jobs[job_id].ended:
                self._refresh_if_due()
            return self._jobs[job_id]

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
                self._refresh()
            finally:  # a controller in trouble needs the pause most of all
                self._asked_at = time.monotonic()
                self._pause = min(self._pause * SLOWDOWN, self._poll_seconds * LONGEST_PAUSE)

    def _refresh(self) -> None:
        open_ids = [job_id for job_id, status in self._jobs.items() if not status.ended]
        self._queue = self._scheduler.queue(self._ask(self._scheduler.queue_command))
        queued = _by_job(self._queue)
        # The controller forgets a job some minutes after its end. Accounting does not.
        forgotten = [job_id for job_id in open_ids if job_id not in queued]
        past = self._past(forgotten) if forgotten else {}
        for job_id in open_ids:
            if job_id in queued:
                self._jobs[job_id] = self._with_exit_code(queued[job_id])
                self._misses[job_id] = 0
            elif job_id in past and past[job_id].ended:
                self._jobs[job_id] = replace(past[job_id], name=self._jobs[job_id].name)
            else:
                self._misses[job_id] += 1
                if self._misses[job_id] >= LOST_AFTER:
                    self._jobs[job_id] = replace(self._jobs[job_id], state="LOST")

    def _past(self, ids: list[str]) -> dict[str, Status]:
        try:
            reply = self._ask(self._scheduler.accounting_command(ids))
            return _by_job(self._scheduler.past_jobs(reply))
        except CommandFailed:  # not every site keeps accounts
            return {}

    def _with_exit_code(self, status: Status) -> Status:
        if not status.ended or self._scheduler is not SLURM:  # squeue alone leaves it out
            return status
        if status.state == "COMPLETED":
            return replace(status, exit_code=0)
        try:
            code = replies.exit_code(self._ask(SLURM.details_command(status.id)))
        except CommandFailed:  # forgotten in this very moment
            code = None
        return replace(status, exit_code=code)


def _by_job(rows: list[Status]) -> dict[str, Status]:
    tasks = defaultdict(list)
    for row in rows:
        tasks[parent_id(row.id)].append(row)
    return {job_id: combine(job_id, tasks[job_id]) for job_id in tasks}
