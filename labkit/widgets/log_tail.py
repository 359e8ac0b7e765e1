"""The end of a job's log, for the dashboard."""

import shlex
from html import escape

from labkit.display import cards
from labkit.jobs import history, logs
from labkit.jobs.session import Session

LINES, MOST_BYTES = 15, 4000


class LogTail:
    """Finds a job's logs once, so that reading them again does not load the scheduler."""

    def __init__(self, session: Session, job_id: str) -> None:
        job = history.look_up(session, job_id)
        started = [task for task in job.tasks if task.state != "PENDING"]
        self._id = history.most_telling(started or job.tasks)[0].id
        self._patterns = history.details_of(
            session, self._id, job.usages.get(self._id)
        ).log_patterns
        self._session = session

    def html(self) -> str:
        """Read the logs' last lines afresh, and return them as a card."""
        parts = []
        for log in logs.find(self._session, self._patterns):
            text = logs.last_lines(self._session, log, LINES, MOST_BYTES)
            shown = cards.commands_run([f"tail -n {LINES} {shlex.quote(log.name)}"])
            parts += [shown, cards.preformatted(text or "(nothing yet)")]
        none = "<div>No log was found. A job has none until it starts, or if srun began it.</div>"
        return cards.card(cards.GREY, f"<b>Job {escape(self._id)}</b>", *(parts or [none]))
