"""Check the jobs that a new one must run after.

Slurm drops a dependency on a job that its queue has forgotten, even if that job failed. The new
job would then start at once.
"""

from collections.abc import Sequence

from labkit.errors import BadInput, JobRefused
from labkit.jobs import history
from labkit.jobs.notices import tell
from labkit.jobs.session import Session
from labkit.model.records import gravity, job_number


def check_prerequisites(session: Session, ids: Sequence[str]) -> None:
    """Warn if one of these jobs has already failed, and raise if it has also left the queue."""
    for job_id in ids:
        try:
            tasks = history.look_up(session, job_id).tasks
        except BadInput:  # a site without accounting has also forgotten those that completed
            tell(f"Warning: {session.site.name} knows no job {job_id}. Nothing can wait for it.")
            continue
        if failed := [task for task in tasks if task.ended and task.state != "COMPLETED"]:
            task = max(failed, key=gravity)
            which = "which" if task.id == job_id else f"whose task {task.id}"
            cause = f"This job must run after job {job_id}, {which} ended as {task.state}."
            fix = "Submit that one again, and give `after` its new id."
            if job_number(job_id) not in {job_number(queued.id) for queued in session.queue()}:
                raise JobRefused(f"{cause} {fix}")
            tell(f"Warning: {cause} So it will never run. {fix}")
