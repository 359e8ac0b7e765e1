"""Work out how each point of a run ended, from the states of its jobs."""

import json
import re
from pathlib import Path

from labkit.cluster import SubmittedJob
from labkit.errors import BadInput
from labkit.jobs import history
from labkit.jobs.session import Session
from labkit.model.records import job_number
from labkit.runs.plan import Plan


def point_states(
    session: Session, jobs: list[SubmittedJob], plan: Plan, folder: Path
) -> dict[int, str]:
    """Each point's state. The scheduler is asked only about an array that did not complete."""
    if plan.tasks:
        return _of_shared_tasks(session, jobs, plan, folder)
    states: dict[int, str] = {}
    for place, job in enumerate(jobs):
        first, size = place * plan.array_size, plan.array_size
        if not plan.swept or job.state == "COMPLETED":
            states |= dict.fromkeys(range(first, first + size), job.state)
        else:  # a task that was cancelled as it waited has no record of its own
            tasks = task_states(session, job)
            rest = "CANCELLED" if tasks or job.state == "CANCELLED" else "LOST"
            states |= {first + n: tasks.get(n, rest) for n in range(size)}
    return states


def _of_shared_tasks(
    session: Session, jobs: list[SubmittedJob], plan: Plan, folder: Path
) -> dict[int, str]:
    """A point that has no state in its claim was killed, together with the task that ran it."""
    tasks = {job_number(job.id): task_states(session, job) for job in jobs}
    states = dict.fromkeys(
        range(len(plan.points)) if was_cancelled(session, jobs) else (), "CANCELLED"
    )
    for file in folder.glob("claims/*/claim.json"):
        claim = json.loads(file.read_bytes())
        of_the_task = tasks.get(job_number(claim["job"]), {}).get(claim["task"], "LOST")
        states[int(file.parent.name)] = claim["state"] or of_the_task
    return states


def was_cancelled(session: Session, jobs: list[SubmittedJob]) -> bool:
    """Whether someone stopped the latest job, or one of its tasks."""
    return "CANCELLED" in {jobs[-1].state, *task_states(session, jobs[-1]).values()}


def task_states(session: Session, job: SubmittedJob) -> dict[int, str]:
    """The state of each of an array's tasks, by its index."""
    try:
        tasks = history.look_up(session, job.id).tasks
    except BadInput:  # forgotten by now
        return {}
    indices = ((re.match(r"[0-9]+[_\[]([0-9]+)", task.id), task) for task in tasks)
    return {int(index[1]): task.state for index, task in indices if index}
