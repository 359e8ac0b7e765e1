"""What the controller and the accounts know of one job, whoever submitted it and whenever."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from labkit.errors import BadInput, CommandFailed
from labkit.model.records import FAILED_STATES, Status, Usage

if TYPE_CHECKING:
    from labkit.cluster import Cluster

TASKS_READ = 3  # of an array's failed tasks, which mostly fail in the same way


def usages(cluster: "Cluster", job_id: str) -> dict[str, Usage]:
    try:
        return {usage.id: usage for usage in cluster.accounting(job_id)}
    except CommandFailed:  # not every site keeps accounts
        return {}


def statuses(cluster: "Cluster", job_id: str, usages: Iterable[Usage] = ()) -> list[Status]:
    """The job, or its tasks. The controller is ahead of the accounts, but forgets sooner."""
    queued = []
    with suppress(CommandFailed):  # squeue fails for an id that it does not know
        queued = cluster.scheduler.queue(cluster.ask(cluster.scheduler.queue_of_command(job_id)))
    past = [Status(usage.id, "", usage.state) for usage in usages]
    tasks = {task.id: task for task in past if task.ended or not queued}
    if queued:  # for a moment, the accounts list an array's last task under the array's own id
        tasks.pop(job_id, None)
    tasks |= {task.id: task for task in queued}
    if not tasks:
        raise BadInput(
            f"There is no job {job_id} on {cluster.site.name}. List yours: labkit jobs --all\n"
            "A site that keeps no accounts forgets a job some minutes after its end."
        )
    return sorted(tasks.values(), key=lambda task: (len(task.id), task.id))


def details(cluster: "Cluster", task_id: str) -> dict[str, str]:
    """Fields of `scontrol show job` or `qstat -f`, or none for a job that is forgotten."""
    try:
        return cluster.scheduler.details(cluster.ask(cluster.scheduler.details_command(task_id)))
    except CommandFailed:
        return {}


def most_telling(tasks: list[Status]) -> list[Status]:
    """Those that failed, or else one that waits, or else one that runs."""
    failed = [task for task in tasks if task.state in FAILED_STATES]
    failed.sort(key=lambda task: task.state == "CANCELLED")
    waiting = [task for task in tasks if task.state == "PENDING"]
    return failed[:TASKS_READ] or waiting[:1] or [min(tasks, key=lambda task: task.ended)]
