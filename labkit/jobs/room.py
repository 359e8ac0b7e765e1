"""Find out what room a site has for the user's jobs, and wait for more if need be."""

from labkit.errors import BadInput, CommandFailed, WaitTimeout
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.notices import tell
from labkit.jobs.session import Session
from labkit.model.records import Status, parent_id, tasks_in
from labkit.model.replies import Reservation, UserLimits
from labkit.model.units import parse_time
from labkit.text import counted


def limits_of_the_site(session: Session, partition: str | None) -> UserLimits:
    """The limits that the scheduler shows for a partition, or for the default one."""
    try:
        return session.ask(session.scheduler.user_limits(session.site, partition))
    except CommandFailed:  # a site need not show them
        return UserLimits()


def limits_in(session: Session, partition: str | None) -> UserLimits:
    """The same, or the site file's where those are stricter. `partition` may be a role."""
    site, ours = session.site, session.site.limits
    name = (
        site.partitions.get("cpu")
        if partition == "cpu"
        else partition and site.partition(partition)
    )
    in_the_file = UserLimits(ours.submitted_jobs, ours.running_jobs, parse_time(ours.time or "0"))
    return limits_of_the_site(session, name) & in_the_file


def reservations_on(session: Session) -> list[Reservation]:
    """The reservations that the site shows."""
    try:
        return session.ask(query) if (query := session.scheduler.reservations()) else []
    except CommandFailed:  # it may keep them private
        return []


def jobs_in(queue: list[Status]) -> int:
    """How many jobs count towards the limit. Each task of an array does."""
    return sum(tasks_in(job.id) for job in queue if not job.ended)


def wait_for_room(session: Session, jobs: int, timeout: float | None) -> None:
    """Return once `jobs` more can be submitted. If that means waiting, say for what."""
    if (most := limits_in(session, "cpu").submitted_jobs) is None:
        return
    allows = f"This site allows you {counted(most, 'job')} in the queue"
    if jobs > most:
        raise BadInput(f"{allows}, so {jobs:,} never fit. Use fewer, or ask the site for more.")
    if jobs_in(queue := session.queue()) + jobs <= most:
        return
    ids = ", ".join(dict.fromkeys(parent_id(job.id) for job in queue if not job.ended))
    tell(f"{allows}. To make room for {jobs:,} more, we wait for these to end: {ids}")
    session.watcher.expect_news()
    with when_stopped(lambda: f"There is no room yet. These jobs go on: {ids}"):
        for queue in session.watcher.poller.answers(timeout, on_failure=lambda error: None):
            if jobs_in(queue) + jobs <= most:
                return
    raise WaitTimeout(f"There is still no room after {timeout:g} seconds. See: labkit jobs")
