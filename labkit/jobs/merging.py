"""Merge what the queue and accounting say about a job.

The queue is always up to date, but forgets a job some minutes after its end. Accounting keeps
every job, but hears of each change a moment later.
"""

from collections.abc import Sequence

from labkit.model.records import Status


def merge(job_id: str, queued: Sequence[Status], recorded: Sequence[Status]) -> list[Status]:
    """The job, or an array's tasks in order. Where both know a task, the queue is right."""
    tasks = {task.id: task for task in recorded if task.ended or not queued}
    if queued:  # for a moment, accounting lists an array's last task under the array's own id
        tasks.pop(job_id, None)
    tasks |= {task.id: task for task in queued}
    return sorted(tasks.values(), key=lambda task: (len(task.id), task.id))
