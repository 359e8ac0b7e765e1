"""The card of a cell that waits: each job's id, state and reason, and the end of its log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from labkit.advice.explain.queue_in_words import job_lines
from labkit.display import cards
from labkit.model.records import Status, state_and_place
from labkit.text import printable

LOG_LINES, LOG_BYTES = 10, 2000
MOST_JOBS = 5
_HELD_BACK = "No output yet. Python holds its own back, unless you `export PYTHONUNBUFFERED=1`."
_WHILE_BUSY = "Until this cell ends, no other cell or button works. To stop waiting, press ■ above."


def reason_in_words(status: Status) -> str:
    """Why a job waits, as a sentence. It is empty if the job does not, or no reason is known."""
    return job_lines([status])[0].why if status.state == "PENDING" and status.reason else ""


@dataclass(frozen=True)
class Waiting(cards.Shown):
    """The jobs that are being waited for, and the latest output."""

    jobs: Sequence[Status]
    log: str = ""  # of the first job
    printed: str = ""  # by the cell's own commands
    is_unbuffered: bool = False  # whether the job is known to set PYTHONUNBUFFERED

    @property
    def _is_silent(self) -> bool:
        printed = re.sub(r"(?m)^(Submitted batch job|srun: job) .*", "", self.printed)
        runs = bool(self.jobs) and self.jobs[0].state == "RUNNING"
        return runs and not (self.is_unbuffered or self.log or printed.strip())

    def __str__(self) -> str:
        jobs = self.jobs[:MOST_JOBS]
        lines = [f"{_headline(job)} {reason_in_words(job)}".rstrip() for job in jobs]
        return "\n".join(filter(None, [_end_of(self.printed), *lines, _end_of(self.log)]))

    def html(self) -> str:
        lines = (
            f"<div><b>{escape(_headline(job))}</b> {cards.with_code(reason_in_words(job))}</div>"
            for job in self.jobs[:MOST_JOBS]
        )
        return cards.card(
            cards.state_colour(self.jobs[0].state) if self.jobs else cards.GREY,
            cards.preformatted(_end_of(self.printed)),
            "".join(lines) or "<div><b>Still running ...</b></div>",
            cards.preformatted(_end_of(self.log)),
            cards.with_code(_HELD_BACK) if self._is_silent else "",
            f'<div style="opacity:.7; font-size:90%">{_WHILE_BUSY}</div>',
        )


def _headline(job: Status) -> str:
    return printable(f"Waiting for job {job.id}: {state_and_place(job)}.")


def _end_of(text: str) -> str:
    return "\n".join(printable(text[-LOG_BYTES:]).rstrip().split("\n")[-LOG_LINES:])
