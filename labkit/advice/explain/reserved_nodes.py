"""Name the reservation that keeps a job waiting. Slurm's reason for waiting never does."""

from collections.abc import Iterator

from labkit.advice.explain.causes import Search
from labkit.jobs import history
from labkit.jobs.room import reservations_on
from labkit.jobs.session import Session
from labkit.model.records import Status, parent_id

_ABOUT_NODES = ("Reservation", "Resources", "ReqNodeNotAvail", "Nodes required", "Priority")


def examine_reservations(session: Session, task: Status, search: Search) -> Iterator[str]:
    """Add a cause if a waiting job lacks the course's reservation, and yield what else to say."""
    if not (task.reason.startswith(_ABOUT_NODES) and (found := reservations_on(session))):
        return
    job = history.details_of(session, task.id)
    ours = session.site.reservation_for(job.partition, job.wants_gpu)
    for each in found:
        if each.name == job.reservation:
            yield f"The job's reservation {each}." + " It has not begun." * (not each.is_active)
        elif each.name == ours and each.is_active and not job.reservation:
            search.add("outside-reservation", str(each), "scontrol")
            move = f"scontrol update JobId={parent_id(task.id)} Reservation={each.name}"
            yield f"The course's reservation {each}. To move the job into it: `{move}`"
        elif not job.reservation and "reserv" in task.reason.lower():
            yield f"The reservation {each}. A job needs `--reservation={each.name}` to use them."
