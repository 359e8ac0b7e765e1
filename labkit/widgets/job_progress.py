"""Show a job's state and output as they change, from a thread, so that the kernel stays free."""

import time
from collections.abc import Callable

from labkit.display.cards import progress_card
from labkit.errors import WaitTimeout
from labkit.jobs.followed_job import SubmittedJob

SHOWN_BYTES = 20_000


def follow(job: SubmittedJob, poll_seconds: float, show: Callable[[str, str], None]) -> None:
    """Call `show` with fresh HTML and its headline, until the results are back."""
    began = time.monotonic()
    while True:
        try:
            # The longer a job has run, the less often its log is worth reading.
            job.wait(timeout=min(poll_seconds + (time.monotonic() - began) / 10, 8 * poll_seconds))
            ended = True
        except WaitTimeout:
            ended = False
        state = job.state
        output = "" if state == "PENDING" else job.output(SHOWN_BYTES)
        failure = job.failure() if ended else None
        why = failure.causes_html() if failure else ""
        summary = job.summary()
        show(progress_card(job.sbatch_line, state, summary, output) + why, summary)
        if ended:
            return
