"""Check the jobs that a new one must run after.

Slurm drops a dependency on a job that its queue has forgotten, even if that job failed. The new
job would then start at once.
"""

from collections.abc import Sequence

from labkit.errors import BadInput, JobRefused
from labkit.jobs import history
from labkit.jobs.notices import tell
from labkit.jobs.session import Session
from labkit.model.records import combine, job_number


def check_prerequisites(session: Session, ids: Sequence[str]) -> None:
    """Raise if one of these jobs has left the queue, and did not complete."""
    queued = {job_number(task.id) for task in session.queue()} if ids else set()
    for job_id in (each for each in ids if job_number(each) not in queued):
        try:
            job = combine(job_id, history.look_up(session, job_id).tasks)
        except BadInput:  # a site without accounting has also forgotten those that completed
            tell(f"Warning: {session.site.name} knows no job {job_id}. Nothing can wait for it.")
            continue
        if job.ended and job.state != "COMPLETED":
            raise JobRefused(
                f"This job must run after job {job_id}, which ended as {job.state}. "
                "Submit that one again, and give `after` its new id."
            )
