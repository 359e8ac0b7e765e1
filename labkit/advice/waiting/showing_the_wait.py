"""Show a job that labkit has submitted, in the cell or the terminal that waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from labkit.advice.waiting.waiting_card import LOG_BYTES, Waiting
from labkit.display.live_output import progress_display
from labkit.errors import LabkitError
from labkit.jobs.followed_job import FollowedJob
from labkit.model.records import Status

Done = Callable[[Status], bool]


@contextmanager
def showing(job: FollowedJob, done: Done) -> Iterator[Done]:
    """Yield a test like `done` that also shows each status which does not pass it."""

    def show_unless_done(status: Status) -> bool:
        if show and not done(status):
            with suppress(LabkitError):  # the next poll finds out if the site is out of reach
                log = "" if status.state == "PENDING" else job.output(LOG_BYTES)
                show(Waiting([status], log, is_unbuffered="PYTHONUNBUFFERED" in job.script))
        return done(status)

    with progress_display() as show:
        yield show_unless_done
