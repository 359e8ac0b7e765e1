"""Look a job up by its id alone, whoever submitted it and however long ago."""

from contextlib import suppress
from dataclasses import dataclass

from labkit.errors import BadInput, CommandFailed
from labkit.jobs.merging import merge
from labkit.jobs.session import Session
from labkit.model.records import FAILED_STATES, Status, Usage
from labkit.model.replies import Accounting, JobDetails

TASKS_READ = 3  # of an array's failed tasks, which mostly fail in the same way


@dataclass(frozen=True)
class History:
    """What the queue and accounting together know of one job."""

    tasks: list[Status]  # the job itself, or an array's tasks
    usages: dict[str, Usage]  # by task id
    accounting_error: str  # empty unless accounting could not be asked


def look_up(session: Session, job_id: str) -> History:
    """Ask accounting and the queue about a job. Raises BadInput if neither knows it."""
    recorded, error, queued = Accounting([], []), "", []
    try:
        recorded = session.ask(session.scheduler.accounting([job_id]))
    except CommandFailed as failure:  # not every site keeps accounting records
        error = str(failure)
    with suppress(CommandFailed):  # squeue fails for an id that it does not know
        queued = session.ask(session.scheduler.queue(job_id))
    if not (tasks := merge(job_id, queued, recorded.statuses)):
        raise BadInput(
            f"There is no job {job_id} on {session.site.name}. List yours: labkit jobs --all\n"
            "A site without accounting forgets a job some minutes after its end."
        )
    return History(tasks, {usage.id: usage for usage in recorded.usages}, error)


def details_of(session: Session, task_id: str, usage: Usage | None = None) -> JobDetails:
    """The scheduler's full record of one task, which is empty if the task is forgotten."""
    try:
        return session.ask(session.scheduler.details(task_id, usage))
    except CommandFailed:
        return JobDetails()


def most_telling(tasks: list[Status]) -> list[Status]:
    """The tasks worth a closer look: a few that failed, else one that waits, else one that runs."""
    failed = [task for task in tasks if task.state in FAILED_STATES]
    failed.sort(key=lambda task: task.state == "CANCELLED")
    waiting = [task for task in tasks if task.state == "PENDING"]
    return failed[:TASKS_READ] or waiting[:1] or [min(tasks, key=lambda task: task.ended)]
