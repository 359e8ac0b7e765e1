"""Fill in the waiting card for jobs that were typed by hand, and so have no receipt."""

from collections.abc import Iterable, Sequence

from labkit.advice.waiting.waiting_card import LOG_BYTES, LOG_LINES, Waiting
from labkit.jobs import history, logs
from labkit.jobs.session import Session
from labkit.model.records import Status, combine, job_number, tasks_by_job


def live_jobs(tasks: Iterable[Status]) -> list[Status]:
    """One status for each job or whole array that has not ended, the newest first."""
    jobs = (combine(job_id, its_tasks) for job_id, its_tasks in tasks_by_job(tasks).items())
    return sorted((j for j in jobs if not j.ended), key=lambda j: job_number(j.id), reverse=True)


class WaitingCards:
    """Makes cards. It asks the scheduler only once where each job's logs are."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._patterns: dict[str, Sequence[str]] = {}

    def of(self, tasks: Iterable[Status]) -> Waiting:
        """The card for these entries of the queue, with the end of the newest job's log."""
        session, jobs = self._session, live_jobs(tasks)
        if not jobs or (job := jobs[0]).state == "PENDING":
            return Waiting(jobs)
        if job.id not in self._patterns:
            self._patterns[job.id] = history.details_of(session, job.id).log_patterns
        found = logs.find(session, self._patterns[job.id])
        ends = (logs.last_lines(session, log, LOG_LINES, LOG_BYTES) for log in found)
        return Waiting(jobs, "".join(ends))
