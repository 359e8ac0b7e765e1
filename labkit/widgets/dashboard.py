"""The dashboard: your jobs, each with buttons. Every button only calls a method."""

import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets

from labkit.advice.explain.queue_in_words import JobLine, job_lines
from labkit.cluster import Cluster, connect, session_of
from labkit.display import cards
from labkit.errors import LabkitError
from labkit.model.records import FAILED_STATES, Status, job_number, parent_id
from labkit.text import printable
from labkit.widgets.live_view import LiveView
from labkit.widgets.log_tail import LogTail
from labkit.widgets.stable_list import StableList

MOST_ROWS = 20
MOST_ENDED_ROWS = 5  # and as many again for jobs that failed, which others must not push out
ANSWER_HEIGHT = 300  # pixels. An answer and its row fit on a small laptop's screen together.
SECONDS_TO_CONFIRM = 8


def dashboard(cluster: Cluster | None = None) -> "Dashboard":
    """Your jobs, with their states, reasons, logs and reports."""
    return Dashboard(cluster or connect())


class Dashboard(LiveView):
    """A widget that lists your jobs, with buttons for each job's log, explanation and report."""

    def __init__(self, cluster: Cluster) -> None:
        self.jobs: list[JobLine] = []  # also those for which there is no room
        self._rows: dict[int, _Row] = {}  # by job number
        self._lock = threading.RLock()  # each button's work has a thread, and so has the feed
        self._question: object = None  # the latest one, so that a slow answer cannot replace it
        self._tail: Callable[[], None] | None = None  # reads the log that is being followed
        self._list = StableList(places=3 * (MOST_ROWS + 2 * MOST_ENDED_ROWS))
        self._list.widget.add_class("labkit-jobs")
        self._footer = ipywidgets.HTML()
        self._below = _answer_box().add_class("labkit-detail")  # for a job that has no row
        self._answer = self._below  # the box that is in use
        self._news = ipywidgets.HTML()
        super().__init__(cluster, self._list.widget, self._below, self._footer, self._news)
        self._start(cluster.watcher.all_jobs())

    def refresh(self) -> None:
        self._cluster.watcher.look_back()
        super().refresh()

    def show_log(self, job_id: str | int) -> None:
        """Show the end of a job's log, and read it again with each refresh."""
        show = self._place_for(job_id)
        tail = LogTail(session_of(self._cluster), self._cluster.scheduler.check_id(job_id))
        self._tail = lambda: show(tail.html())
        show(tail.html())

    def show_explanation(self, job_id: str | int) -> None:
        """Show why a job failed or waits."""
        self._place_for(job_id)(self._cluster.explain(job_id).html())

    def show_report(self, job_id: str | int) -> None:
        """Show what a job used."""
        self._place_for(job_id)(self._cluster.report(job_id).html())

    def cancel(self, job_id: str | int) -> None:
        """Cancel a job, or one task of an array."""
        show, scheduler = self._place_for(job_id), self._cluster.scheduler
        if all(task.ended for task in session_of(self._cluster).cancel([job_id])):
            show(cards.text_card(cards.GREY, f"Job {job_id} had already ended."))
        else:
            show(
                cards.text_card(
                    cards.GREY, f"$ {scheduler.cancel([scheduler.check_id(job_id)]).command}"
                )
            )

    def __str__(self) -> str:
        lines = (f"{job.id} {job.name}: {job.state} {job.why} {job.counts}" for job in self.jobs)
        asked = (f"$ {command}" for command in self._cluster.scheduler.listing_commands())
        return printable("\n".join([*asked, *map(str.rstrip, lines)]))

    def _show(self, queue: list[Status]) -> None:
        jobs = job_lines(queue)
        with self._lock:
            being_read = [row.id for row in self._rows.values() if row.answer is self._answer]
            chosen = _worth_a_row(jobs, queue) | {*being_read}
            self._show_rows([job for job in jobs if job.id in chosen])
        commands = self._cluster.scheduler.listing_commands()
        self._footer.value = _footer(len(jobs), len(self._rows), commands)
        self.jobs = jobs
        if tail := self._tail:
            tail()

    def _show_rows(self, jobs: list[JobLine]) -> None:
        # A job keeps its row and its place, so that a button does not move from under the mouse.
        old, self._rows = self._rows, {}
        for job in jobs:
            number = job_number(job.id)
            self._rows[number] = old.pop(number) if number in old else _Row(job, self)
            self._rows[number].show(job)
        self._list.show([row.widget for row in self._rows.values()])
        for row in old.values():
            row.close()

    def _place_for(self, job_id: str | int) -> Callable[[str], None]:
        """Move the answer to under this job's row. Returns a function that shows HTML there."""
        number = re.match("[0-9]{1,12}", str(job_id).strip())
        with self._lock:
            row = self._rows.get(int(number[0])) if number else None
            box = row.answer if row else self._below
            if box is not self._answer:
                self._answer.remove_class("labkit-detail")
                self._answer.value, self._answer.tabbable = "", False
            self._answer = box.add_class("labkit-detail")
            box.tabbable = True  # so that the arrow keys can scroll a long answer
            self._question, self._tail = (question := object()), None

        def show(html: str) -> None:
            with self._lock:
                if question is self._question:
                    box.value = html

        return show

    def in_background(self, method: Callable[[str], None], job_id: str) -> None:
        """Do a button's work in a thread, so that the notebook stays free meanwhile."""

        def run() -> None:
            try:
                method(job_id)
                self._news.value = cards.spoken(f"The answer on job {job_id} is below its row.")
            except (LabkitError, OSError) as error:  # a thread has no cell in which to fail
                self._place_for(job_id)(cards.text_card(cards.RED, str(error)))
                self._news.value = cards.spoken(str(error))

        self._news.value = ""
        # This takes the answer's room at once, so that the page can scroll before the answer comes.
        height = ANSWER_HEIGHT if method != self.cancel else 80
        asking = cards.text_card(cards.GREY, "Asking ...")
        self._place_for(job_id)(f'<div style="height:{height - 10}px">{asking}</div>')
        self._answer.focus()  # the one way for a widget to scroll the page
        threading.Thread(target=run, daemon=True).start()


def _worth_a_row(jobs: list[JobLine], queue: list[Status]) -> set[str]:
    """The ids of the newest live jobs, of the last to end, and of the last to fail."""
    ends = {parent_id(task.id): task.end for task in sorted(queue, key=lambda task: task.end)}
    live = [job for job in jobs if not job.ended]
    ended = sorted((job for job in jobs if job.ended), key=lambda job: ends[job.id], reverse=True)
    failed = [job for job in ended if job.state in FAILED_STATES - {"CANCELLED"}]
    return {job.id for job in live[:MOST_ROWS] + ended[:MOST_ENDED_ROWS] + failed[:MOST_ENDED_ROWS]}


def _footer(jobs: int, shown: int, commands: list[str]) -> str:
    if not jobs:
        words = "You have no jobs in the queue."
    else:
        words = f"{jobs - shown:,} more are not shown: `labkit jobs --all`" if jobs > shown else ""
    return cards.with_code(words) + cards.commands_run(commands)


def _answer_box() -> Any:
    layout = {"max_height": f"{ANSWER_HEIGHT}px", "overflow": "auto", "margin": "0 0 0 16px"}
    return ipywidgets.HTML(layout=layout, tabbable=False)


class _Row:
    """One job's line and buttons, and under them the answer to a button."""

    def __init__(self, job: JobLine, board: Dashboard) -> None:
        self.id, self._board = job.id, board
        self.answer = _answer_box()
        self._words = ipywidgets.HTML(layout={"flex": "1 1 260px", "min_width": "0"})
        self._task = ipywidgets.Text(placeholder="task", layout={"flex": "0 0 60px"})
        self._task.tooltip = f"A task's index in job {job.id}. Leave it empty for the whole array."
        self._task.observe(lambda _: self._disarm(), "value")
        self._cancel = _button("Cancel", self._cancel_on_second_click)
        self._timer: threading.Timer | None = None  # from the first click on Cancel
        buttons = [
            _button("Log", partial(self._do, board.show_log)),
            _button("Why?", partial(self._do, board.show_explanation)),
            _button("Report", partial(self._do, board.show_report)),
        ]
        for button in (*buttons, self._cancel):  # a screen reader says this after the label
            button.tooltip = f"Job {job.id}"
        parts = [self._words, *([self._task] if job.tasks else []), *buttons, self._cancel]
        self._line = ipywidgets.HBox(parts, layout={"align_items": "center"})
        self._line.add_class(f"labkit-job-{job_number(job.id)}")
        self.widget = ipywidgets.VBox([self._line, self.answer])

    def show(self, job: JobLine) -> None:
        self._words.value = job.html()
        # A button that is disabled loses the keyboard's focus, so one that was pressed stays on.
        self._cancel.disabled = job.ended and not self._timer
        if job.ended:
            self._disarm()

    def close(self) -> None:
        for widget in (self._task, *self._line.children, self._line, self.answer, self.widget):
            # A layout and a style are widgets too, and ipywidgets keeps each until it is closed.
            for part in (widget, widget.layout, getattr(widget, "style", widget)):
                part.close()

    def _do(self, method: Callable[[str], None], button: Any) -> None:
        self._disarm()
        task = self._task.value.strip()
        self._board.in_background(method, f"{self.id}_{task}" if task else self.id)
        button.focus()  # take it back from the answer

    def _cancel_on_second_click(self, button: Any) -> None:
        if button.button_style:
            self._do(self._board.cancel, button)
        else:
            button.description, button.button_style = "Sure?", "danger"
            self._timer = threading.Timer(SECONDS_TO_CONFIRM, self._disarm)
            self._timer.daemon = True
            self._timer.start()

    def _disarm(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._cancel.description, self._cancel.button_style = "Cancel", ""


def _button(label: str, action: Callable[[Any], None]) -> Any:
    button = ipywidgets.Button(description=label, layout={"flex": "0 0 72px"})
    button.on_click(action)
    return button
