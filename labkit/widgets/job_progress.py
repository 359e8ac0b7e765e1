"""Show a job's state and output as they change. The form runs this in a thread."""

from collections.abc import Callable

from labkit.advice.waiting.waiting_card import reason_in_words
from labkit.cluster import SubmittedJob
from labkit.display import cards

SHOWN_BYTES = 20_000


def show_progress(job: SubmittedJob, show: Callable[[str, str], None]) -> None:
    """Call `show` with fresh HTML and its headline after each poll, until the results are back."""
    for status in job.updates():
        if status.ended:
            job.wait()
        output = "" if status.state == "PENDING" else job.output(SHOWN_BYTES)
        failure = job.failure() if status.ended else None
        why = failure.causes_html() if failure else cards.with_code(reason_in_words(status))
        summary = job.summary()
        show(cards.progress_card(job.typed, status.state, summary, output) + why, summary)
