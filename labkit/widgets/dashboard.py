"""The dashboard: your jobs, each with buttons. Every button only calls a method."""

import threading
from collections.abc import Callable
from typing import Any

import ipywidgets

from labkit.advice.explain.queue_in_words import JobLine, SeenJobs
from labkit.cluster import Cluster, connect, session_of
from labkit.display import cards
from labkit.errors import LabkitError
from labkit.model.records import Status, job_number
from labkit.text import printable
from labkit.widgets.live_view import LiveView
from labkit.widgets.log_tail import LogTail
from labkit.widgets.stable_list import StableList

MOST_ROWS = 20
MOST_ENDED_ROWS = 5


def dashboard(cluster: Cluster | None = None) -> "Dashboard":
    """Your jobs, with their states, reasons, logs and reports."""
    return Dashboard(cluster or connect())


class Dashboard(LiveView):
    """A widget that lists your jobs, with buttons for each job's log, explanation and report."""

    def __init__(self, cluster: Cluster) -> None:
        self.jobs: list[JobLine] = []  # also those for which there is no room
        self._seen = SeenJobs()
        self._rows: dict[str, _Row] = {}
        self._tail: LogTail | None = None  # the log that is being followed
        self._list = StableList(places=3 * (MOST_ROWS + MOST_ENDED_ROWS))
        self._list.widget.add_class("labkit-jobs")
        self._footer = ipywidgets.HTML()
        self._detail = ipywidgets.HTML().add_class("labkit-detail")
        self._news = ipywidgets.HTML()
        super().__init__(cluster, self._list.widget, self._footer, self._detail, self._news)
        self._start()

    def show_log(self, job_id: str | int) -> None:
        """Show the end of a job's log, and read it again with each refresh."""
        self._tail = LogTail(session_of(self._cluster), self._cluster.scheduler.check_id(job_id))
        self._show_tail()

    def show_explanation(self, job_id: str | int) -> None:
        """Show why a job failed or waits."""
        self._tail = None
        self._detail.value = self._cluster.explain(job_id).html()

    def show_report(self, job_id: str | int) -> None:
        """Show what a job used."""
        self._tail = None
        self._detail.value = self._cluster.report(job_id).html()

    def cancel(self, job_id: str | int) -> None:
        """Cancel a job, or one task of an array."""
        self._cluster.cancel(job_id)
        scheduler = self._cluster.scheduler
        self._show_text(cards.GREY, f"$ {scheduler.cancel([scheduler.check_id(job_id)]).command}")

    def __str__(self) -> str:
        lines = (f"{job.id} {job.name}: {job.state} {job.why} {job.counts}" for job in self.jobs)
        asked = self._cluster.scheduler.queue().command
        return printable("\n".join([f"$ {asked}", *map(str.rstrip, lines)]))

    def _show(self, queue: list[Status]) -> None:
        jobs = self._seen.update(queue)
        live = [job for job in jobs if not job.ended][:MOST_ROWS]
        chosen = live + [job for job in jobs if job.ended][:MOST_ENDED_ROWS]
        # A job keeps its row and its place, so that a button does not move from under the mouse.
        old, self._rows = self._rows, {}
        for job in (job for job in jobs if job in chosen):
            row = self._rows[job.id] = old.pop(job.id) if job.id in old else _Row(job, self)
            row.show(job)
        self._list.show([row.widget for row in self._rows.values()])
        for row in old.values():
            row.close()
        self._footer.value = _footer(
            len(jobs), len(chosen), self._cluster.scheduler.queue().command
        )
        self.jobs = jobs
        self._show_tail()

    def _show_tail(self) -> None:
        if tail := self._tail:
            html = tail.html()
            if tail is self._tail:  # a button may have been pressed meanwhile
                self._detail.value = html

    def _show_text(self, colour: str, text: str) -> None:
        self._tail = None
        self._detail.value = cards.card(colour, cards.preformatted(text))

    def in_background(self, method: Callable[[str], None], job_id: str) -> None:
        """Do a button's work in a thread, so that the notebook stays free meanwhile."""

        def run() -> None:
            try:
                method(job_id)
                self._news.value = cards.spoken(f"The answer on job {job_id} is below the list.")
            except (LabkitError, OSError) as error:  # a thread has no cell in which to fail
                self._show_text(cards.RED, str(error))
                self._news.value = cards.spoken(str(error))

        self._news.value = ""
        self._show_text(cards.GREY, "Asking ...")
        threading.Thread(target=run, daemon=True).start()


def _footer(jobs: int, shown: int, command: str) -> str:
    if not jobs:
        words = "You have no jobs in the queue."
    else:
        words = f"{jobs - shown:,} more are not shown: `labkit jobs --all`" if jobs > shown else ""
    return cards.with_code(words) + cards.commands_run([command])


class _Row:
    def __init__(self, job: JobLine, board: Dashboard) -> None:
        self._id, self._board = job.id, board
        self._words = ipywidgets.HTML(layout={"flex": "1 1 260px", "min_width": "0"})
        self._task = ipywidgets.Text(placeholder="task", layout={"flex": "0 0 60px"})
        self._task.tooltip = f"A task's index in job {job.id}. Leave it empty for the whole array."
        self._cancel = _button("Cancel", self._cancel_on_second_click)
        self._cancel_was_pressed = False
        buttons = [
            _button("Log", lambda: self._do(board.show_log)),
            _button("Why?", lambda: self._do(board.show_explanation)),
            _button("Report", lambda: self._do(board.show_report)),
        ]
        for button in (*buttons, self._cancel):  # a screen reader says this after the label
            button.tooltip = f"Job {job.id}"
        parts = [self._words, *([self._task] if job.tasks else []), *buttons, self._cancel]
        self.widget = ipywidgets.HBox(parts, layout={"align_items": "center"})
        self.widget.add_class(f"labkit-job-{job_number(job.id)}")

    def show(self, job: JobLine) -> None:
        self._words.value = job.html()
        # A button that is disabled loses the keyboard's focus.
        self._cancel.disabled = job.ended and not self._cancel_was_pressed

    def close(self) -> None:
        for widget in (self._task, *self.widget.children, self.widget):
            # A layout and a style are widgets too, and ipywidgets keeps each until it is closed.
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                part.close()

    def _do(self, method: Callable[[str], None]) -> None:
        self._cancel.description, self._cancel.button_style = "Cancel", ""
        task = self._task.value.strip()
        self._board.in_background(method, f"{self._id}_{task}" if task else self._id)

    def _cancel_on_second_click(self) -> None:
        self._cancel_was_pressed = True
        if self._cancel.button_style:
            self._do(self._board.cancel)
        else:
            self._cancel.description, self._cancel.button_style = "Sure?", "danger"


def _button(label: str, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=label, layout={"flex": "0 0 72px"})
    button.on_click(lambda _: action())
    return button
