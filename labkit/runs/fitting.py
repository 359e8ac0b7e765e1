"""Fit a run to its site's limits: on a job's time, an array's length, and the number of jobs."""

import math

from labkit.jobs.notices import tell
from labkit.jobs.room import jobs_in, limits_in, limits_of_the_site
from labkit.jobs.session import Session
from labkit.model.job import Job
from labkit.model.units import DAY, format_time, parse_time
from labkit.runs.plan import Plan
from labkit.text import counted


def with_a_time_that_fits(session: Session, job: Job, is_chosen: bool) -> Job:
    """Shorten the usual time to the site's longest. A time that the user chose is left to them."""
    most = limits_of_the_site(session, session.site.partition_for(job)).time_seconds
    if not most or (parse_time(job.time) or 0) <= most:
        return job
    allows = f"This site allows a job {format_time(most)} at most"
    if is_chosen:
        tell(f"Warning: {allows}. With {job.time}, it may be refused, or wait for ever.")
        return job
    tell(f"{allows}, so that is this run's time limit.")
    return job.replace(time=format_time(most))


def lay_out_the_sweep(session: Session, job: Job, plan: Plan) -> Job:
    """Note in the plan how its points become array tasks, and return the job for those tasks."""
    longest = session.ask(session.scheduler.settings()).longest_array
    plan.array_size = max(1, min(longest, session.site.limits.array_size or longest))
    limits, points = limits_in(session, session.site.partition_for(job)), len(plan.points)
    if limits.submitted_jobs is None:
        return job
    if points <= (room := limits.submitted_jobs - (others := jobs_in(session.queue()))):
        return job
    plan.tasks, plan.array_size = max(1, min(room, plan.array_size)), points
    plan.seconds = parse_time(job.time) or 0
    needed = math.ceil(points / plan.tasks) * plan.seconds
    seconds = max(plan.seconds, min(needed, limits.time_seconds or DAY))
    tell(
        f"This site allows you {counted(limits.submitted_jobs, 'job')} in the queue"
        f"{f', and you have {others:,} there' if others else ''}. So the {points:,} points share "
        f"{counted(plan.tasks, 'task')}, of {format_time(seconds)} each."
        + " If that is not enough, `labkit wait` submits the rest."
        * (seconds < needed)
    )
    return job.replace(time=format_time(seconds))
