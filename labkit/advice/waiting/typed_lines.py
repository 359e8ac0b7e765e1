"""Run the lines of a %%site cell, and meanwhile show their output and the jobs that they start.

The jobs are found in the queue, because `srun` prints no id, and `sbatch --wait` may hold its own
back until the job has ended.
"""

from contextlib import suppress
from dataclasses import replace

from labkit.advice.waiting.any_jobs import WaitingCards, live_jobs
from labkit.advice.waiting.waiting_card import Waiting
from labkit.bash import may_need
from labkit.connection import Reply
from labkit.display.live_output import in_a_cell, live_display
from labkit.errors import LabkitError
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.next_steps import to_cancel
from labkit.jobs.polling import Poller, backing_off
from labkit.jobs.session import Session
from labkit.model.records import Status, parent_id
from labkit.text import printable

# Lines that run one of these may start a job. A shell may, through the script that it is given.
_STARTERS = ("sbatch", "srun", "salloc", "qsub", "labkit", "bash", "sh", "source")


def run_typed_lines(session: Session, lines: str) -> Reply:
    """Run lines of bash on the login node. In a cell, show how it goes."""
    if not in_a_cell():
        return session.shell(lines)
    jobs, cards, card = _NewJobs(session, lines), WaitingCards(session), Waiting([])
    poller = Poller(lambda: cards.of(jobs.now()), backing_off(session.site.poll_seconds))

    def meanwhile(printed: str) -> None:
        nonlocal card
        with suppress(LabkitError):  # the lines themselves may still be doing well
            card = next(poller.answers(timeout=0), card)
        show(card := replace(card, printed=printed))

    def what_goes_on() -> str:
        print(printable(card.printed), end="", flush=True)
        return jobs.left_behind()

    with live_display() as show, when_stopped(what_goes_on):
        return session.shell(lines, meanwhile=meanwhile)


class _NewJobs:
    """The user's jobs that were not in the queue when this was made."""

    def __init__(self, session: Session, lines: str) -> None:
        self._session = session
        self._earlier: set[str] | None = None  # None if the queue is not watched
        if "./" in lines or any(may_need(program, lines) for program in _STARTERS):
            with suppress(LabkitError):  # the lines will meet that error too, and show it
                self._earlier = {parent_id(task.id) for task in session.queue()}

    def now(self) -> list[Status]:
        if self._earlier is None:
            return []
        return [task for task in self._session.queue() if parent_id(task.id) not in self._earlier]

    def left_behind(self) -> str:
        """Say which of the jobs have outlived the cell, and how to cancel them."""
        stopped = "The cell's commands are stopped."
        try:
            ids = [job.id for job in live_jobs(self.now()) if job.state != "COMPLETING"][::-1]
        except LabkitError:
            return f"{stopped} The site does not say whether they have left a job behind."
        if not ids:
            return stopped
        cancel = to_cancel(self._session.site, *ids)
        return f"{stopped} Still in the queue: job {', '.join(ids)}.\nTo cancel: {cancel}"
