"""Look a job up by its id alone, whoever submitted it and however long ago."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from labkit.errors import BadInput, CommandFailed
from labkit.jobs.merging import merge
from labkit.jobs.polling import Poller
from labkit.jobs.session import Session
from labkit.model.records import (
    FAILED_STATES,
    Status,
    Usage,
    gravity,
    indices_in,
    named_by,
    parent_id,
)
from labkit.model.replies import Accounting, JobDetails

ACCOUNTING_TRIES = 6
TASKS_READ = 3  # of an array's failed tasks, which mostly fail in the same way


@dataclass(frozen=True)
class History:
    """What the queue and accounting together know of one job."""

    tasks: list[Status]  # the job itself, or an array's tasks
    usages: dict[str, Usage]  # by task id
    accounting_error: str  # empty unless accounting could not be asked


def look_up(session: Session, job_id: str) -> History:
    """Ask accounting and the queue about a job. Raises BadInput if neither knows it."""
    job = _ask_about(session, job_id)
    if indices_in(job_id):
        # Accounting finds a task that never started only through its array.
        job = job if job.tasks else _ask_about(session, parent_id(job_id))
        job = replace(job, tasks=named_by(job_id, job.tasks))
    if not job.tasks:
        raise BadInput(
            f"There is no job {job_id} on {session.site.name}. List yours: labkit jobs --all\n"
            + "Slurm keeps no record of an array's task that is cancelled as it waits. "
            * bool(indices_in(job_id))
            + "A site without accounting forgets a job some minutes after its end."
        )
    return job


def _ask_about(session: Session, job_id: str) -> History:
    recorded, error, queued = Accounting([], []), "", []
    try:
        recorded = session.ask(session.scheduler.accounting([job_id]))
    except CommandFailed as failure:  # not every site keeps accounting records
        error = str(failure)
    with suppress(CommandFailed):  # squeue fails for an id that it does not know
        queued = session.ask(session.scheduler.queue(job_id))
    usages = {usage.id: usage for usage in recorded.usages}
    return History(merge(queued, recorded.statuses), usages, error)


def look_up_when_recorded(session: Session, job_id: str) -> History:
    """Look the job up until accounting has caught up with the queue, or for a few seconds."""
    pause = session.site.poll_seconds
    poller = Poller(lambda: look_up(session, job_id), lambda tries: min(tries * pause, 2))
    for job in islice(poller.answers(), ACCOUNTING_TRIES):
        due = {(task.id, task.state) for task in job.tasks if _has_started(task)}
        recorded = {(task.id, task.state) for task in job.usages.values() if _is_whole(task)}
        if job.accounting_error or (job.usages and due <= recorded):
            break
    return job


def _has_started(task: Status) -> bool:
    """Such a task gets an accounting record. One that was cancelled as it waited may get none."""
    return bool(task.nodes) if task.state == "CANCELLED" else task.ended or task.state == "RUNNING"


def _is_whole(task: Usage) -> bool:
    return task.state == "RUNNING" or all(step.state != "RUNNING" for step in task.steps)


def details_of(session: Session, task_id: str, usage: Usage | None = None) -> JobDetails:
    """The scheduler's full record of one task, which is empty if the task is forgotten."""
    try:
        return session.ask(session.scheduler.details(task_id, usage))
    except CommandFailed:
        return JobDetails()


def most_telling(tasks: list[Status]) -> list[Status]:
    """The tasks worth a closer look: a few that failed, else one that waits, else one that runs."""
    failed = [task for task in tasks if task.state in FAILED_STATES]
    worst = max(map(gravity, failed), default=0)
    failed = [task for task in failed if gravity(task) == worst]  # or a cancellation gets the blame
    waiting = [task for task in tasks if task.state == "PENDING"]
    return failed[:TASKS_READ] or waiting[:1] or [min(tasks, key=lambda task: task.ended)]
