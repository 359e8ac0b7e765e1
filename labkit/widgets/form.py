"""The job form. Each button only calls a method, so Python can do whatever a click can."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ipywidgets

from labkit.advice.check.checking import warnings_in
from labkit.advice.check.findings import Finding
from labkit.cluster import Cluster, SubmittedJob, connect
from labkit.display import cards
from labkit.errors import InvalidJob, LabkitError
from labkit.jobs.notices import collecting_notices
from labkit.model.job import Job
from labkit.widgets.fields import LABELS
from labkit.widgets.form_memory import FormMemory
from labkit.widgets.job_boxes import JobBoxes
from labkit.widgets.job_progress import show_progress
from labkit.widgets.notebook_view import NotebookView

# A second click within this time is half of a double click, even if the job has already ended.
DOUBLE_CLICK_SECONDS = 1.0

_clicks = ThreadPoolExecutor(max_workers=1)  # sends the jobs of all forms, one after another


def job_form(job: Job | None = None, cluster: Cluster | None = None) -> "JobForm":
    """The form that writes and submits a job, filled in from `job`."""
    return JobForm(job or Job("hostname"), cluster or connect())


class JobForm(NotebookView):
    """The form: a box for each field, the script that they make, and the submitted job's output."""

    _when_dead = f"{NotebookView._when_dead} The form then picks up its values and its last job."

    def __init__(self, job: Job, cluster: Cluster) -> None:
        self.problems: dict[str, str] = {}  # the reason for each wrong field
        self.findings: list[Finding] = []  # warnings about the script, which do not stop it
        self._cluster = cluster
        self._given = job
        self._boxes = JobBoxes(job, cluster, self._on_typing)
        self._memory = FormMemory(job, cluster)
        self._submitted: SubmittedJob | None = None
        self._sending = threading.Lock()  # held while a click on Submit is being handled
        self._following = False
        self._build()
        self.set(**job.model_dump())
        self._pick_up()

    @property
    def submitted(self) -> SubmittedJob | None:
        """The job that was sent last. After a click on Submit, this waits until it is sent."""
        _finish_clicks()
        return self._submitted

    @submitted.setter
    def submitted(self, job: SubmittedJob | None) -> None:
        self._submitted = job

    @property
    def job(self) -> Job:
        """The job as it is filled in now."""
        if self.problems:
            raise InvalidJob(
                {f: f"{why} (Fix it in the form.)" for f, why in self.problems.items()}
            )
        return self._boxes.job

    @property
    def script(self) -> str:
        """The batch script for the job as it is filled in now."""
        return self._cluster.script(self.job)

    def set(self, **values: Any) -> "JobForm":
        """Fill in fields by their names in Job, as if they were typed."""
        if unknown := values.keys() - Job.model_fields.keys():
            raise InvalidJob(dict.fromkeys(unknown, f"Choose from: {', '.join(Job.model_fields)}."))
        self._boxes.fill(values)
        self._refresh()
        return self

    def save(self) -> Path:
        """Write the script in the current folder, without submitting it."""
        file = self._cluster.save(self.job)
        self._say(cards.GREEN, f"Saved as {file}")
        return file

    def submit(self) -> SubmittedJob:
        """Send the job and return at once. The form goes on to show its state and output."""
        with collecting_notices() as notices:
            job = self._cluster.submit(self.job)
        self._memory.keep_job(job)
        self._notices.value = "".join(cards.card(cards.AMBER, cards.with_code(n)) for n in notices)
        summary = f"Job {job.id}: submitted"
        self._show(cards.progress_card(job.typed, "PENDING", summary, ""), summary)
        self._start_following(job)
        return job

    def cancel(self) -> None:
        """Cancel the job that was submitted last."""
        if job := self.submitted:
            job.cancel()

    def __str__(self) -> str:
        return str(InvalidJob(self.problems)) if self.problems else self.script

    def _build(self) -> None:
        self._save = _button("Save", lambda: self._in_background(self.save))
        self._submit = _button("Submit", self._submit_once)
        self._cancel = _button("Cancel job", lambda: self._in_background(self.cancel))
        reset = _button("Reset", self._reset)
        self._preview = ipywidgets.HTML(layout={"flex": "1 1 440px"}).add_class("labkit-script")
        self._progress = ipywidgets.HTML().add_class("labkit-progress")
        self._notices = ipywidgets.HTML().add_class("labkit-notices")
        self._news = ipywidgets.HTML()  # apart, so that it is not said again as the output grows
        buttons = ipywidgets.HBox([self._save, self._submit, self._cancel, reset])
        buttons.layout.margin = "6px 0"
        left = ipywidgets.VBox([*self._boxes.rows, buttons], layout={"flex": "0 0 385px"})
        top = ipywidgets.Box([left, self._preview], layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([top, self._notices, self._progress, self._news])

    def _pick_up(self) -> None:
        """Take over what was typed into the same form before, and the job that it submitted."""
        _finish_clicks()
        self._boxes.type_again(self._memory.typed())
        if kept := [label for name, label in LABELS.items() if name in self._boxes.typed]:
            self._say(cards.GREY, f"Kept from last time: {', '.join(kept)}. Reset undoes that.")
        if job := self._memory.last_job():
            self._start_following(job)

    def _reset(self) -> None:
        self._boxes.fill(self._given.model_dump())
        self._boxes.typed = {}
        self._on_typing()

    def _on_typing(self) -> None:
        self._notices.value = ""  # they were about the earlier values
        self._memory.keep_typed(self._boxes.typed)
        self._refresh()

    def _refresh(self) -> None:
        self.problems = self._boxes.check()
        if self.problems:
            self.findings = []
            wrong = "\n".join(f"{LABELS.get(n, n)}: {why}" for n, why in self.problems.items())
            body = "<b>No script yet. Fix this first:</b>" + cards.preformatted(wrong)
            self._preview.value = cards.card(cards.RED, body)
        else:
            script = self.script
            self.findings = warnings_in(script, self._cluster.site.scheduler)
            card = cards.card(cards.GREY, cards.script_html(script))
            self._preview.value = card + "".join(finding.html() for finding in self.findings)
        self._set_buttons()

    def _set_buttons(self) -> None:
        # A button that is disabled loses the keyboard's focus, so no press may disable one.
        self._save.disabled = self._submit.disabled = bool(self.problems)
        self._cancel.disabled = self._submitted is None
        busy = self._following or self._sending.locked()
        self._submit.description = "Wait ..." if busy else "Submit"
        self._submit.button_style = "" if busy else "primary"

    def _submit_once(self) -> None:
        if self._following or not self._sending.acquire(blocking=False):
            return
        self._set_buttons()
        self._say(cards.GREY, "Sending ...")
        sent = _clicks.submit(self.submit)
        self._in_background(sent.result, afterwards=self._allow_clicks_again)

    def _allow_clicks_again(self) -> None:
        time.sleep(DOUBLE_CLICK_SECONDS)
        self._sending.release()
        self._set_buttons()

    def _start_following(self, job: SubmittedJob) -> None:
        self._submitted, self._following = job, True
        self._set_buttons()
        self._in_background(lambda: self._follow(job))

    def _follow(self, job: SubmittedJob) -> None:
        def show(html: str, summary: str) -> None:
            if job is self._submitted:  # Python may have submitted a newer one since
                self._show(html, summary)

        try:
            show_progress(job, show)
        finally:
            if job is self._submitted:
                self._following = False
                self._set_buttons()

    def _in_background(
        self, work: Callable[[], object], afterwards: Callable[[], None] = lambda: None
    ) -> None:
        def run() -> None:
            try:
                work()
            except (LabkitError, OSError) as error:  # a thread has no cell in which to fail
                self._say(cards.RED, str(error))
            finally:
                afterwards()

        threading.Thread(target=run, daemon=True).start()

    def _show(self, html: str, summary: str) -> None:
        self._progress.value, self._news.value = html, cards.spoken(summary)

    def _say(self, colour: str, text: str) -> None:
        """Show a message above the job's output, which stays."""
        self._notices.value = cards.text_card(colour, text)
        self._news.value = cards.spoken(text)


def _finish_clicks() -> None:
    """Wait until each click on Submit has got its job, so that the next cell sends no second."""
    _clicks.submit(lambda: None).result()


def _button(label: str, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=label, layout={"width": "88px"})
    button.on_click(lambda _: action())
    return button
