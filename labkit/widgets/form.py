"""The job form. Each button only calls a method, so Python can do whatever a click can."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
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
from labkit.model.limits import limit_problems
from labkit.widgets.fields import LABELS, Field, limit_notes
from labkit.widgets.job_progress import show_progress

# A second click within this time is half of a double click, even if the job has already ended.
DOUBLE_CLICK_SECONDS = 1.0


def job_form(job: Job | None = None, cluster: Cluster | None = None) -> "JobForm":
    """The form that writes and submits a job, filled in from `job`."""
    return JobForm(job or Job("hostname"), cluster or connect())


class JobForm:
    """The form: a box for each field, the script that they make, and the submitted job's output."""

    def __init__(self, job: Job, cluster: Cluster) -> None:
        self.submitted: SubmittedJob | None = None  # the job that was sent last
        self.problems: dict[str, str] = {}  # the reason for each wrong field
        self.findings: list[Finding] = []  # warnings about the script, which do not stop it
        self._cluster = cluster
        self._hardware = cluster.hardware()
        self._job = job  # the last one that was valid
        self._unshown: dict[str, Any] = {}  # fields that have no box, such as `results`
        self._sending = threading.Lock()  # held while a click on Submit is being handled
        self._following = False
        self._build()
        self.set(**job.model_dump())

    @property
    def job(self) -> Job:
        """The job as it is filled in now."""
        if self.problems:
            raise InvalidJob(
                {f: f"{why} (Fix it in the form.)" for f, why in self.problems.items()}
            )
        return self._job

    @property
    def script(self) -> str:
        """The batch script for the job as it is filled in now."""
        return self._cluster.script(self.job)

    def set(self, **values: Any) -> "JobForm":
        """Fill in fields by their names in Job, as if they were typed."""
        if unknown := values.keys() - Job.model_fields.keys():
            raise InvalidJob(dict.fromkeys(unknown, f"Choose from: {', '.join(Job.model_fields)}."))
        if "partition" in values:
            values["partition"] = self._offer_partition(values["partition"])
        for name, value in values.items():
            if name in self._fields:
                self._fields[name].write(value)
            else:
                self._unshown[name] = value
        self._refresh()
        return self

    def save(self) -> Path:
        """Write the script in the current folder, without submitting it."""
        file = self._cluster.save(self.job)
        self._show_text(cards.GREEN, f"Saved as {file}")
        return file

    def submit(self) -> SubmittedJob:
        """Send the job and return at once. The form goes on to show its state and output."""
        with collecting_notices() as notices:
            job = self.submitted = self._cluster.submit(self.job)
        self._notices.value = "".join(cards.card(cards.AMBER, cards.with_code(n)) for n in notices)
        self._following = True
        summary = f"Job {job.id}: submitted"
        self._show(cards.progress_card(job.typed, "PENDING", summary, ""), summary)
        self._set_buttons()
        self._in_background(lambda: self._follow(job))
        return job

    def cancel(self) -> None:
        """Cancel the job that was submitted last."""
        if self.submitted:
            self.submitted.cancel()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        plain = str(InvalidJob(self.problems)) if self.problems else self.script
        return {**self.widget._repr_mimebundle_(**options), "text/plain": plain}

    def _build(self) -> None:
        partitions = [partition.name for partition in self._hardware.partitions]
        self._fields = {name: Field(name, partitions) for name in LABELS}
        for field in self._fields.values():
            field.box.observe(lambda _: self._refresh(), "value")
        self._save = _button("Save", lambda: self._in_background(self.save))
        self._submit = _button("Submit", self._submit_once)
        self._cancel = _button("Cancel job", lambda: self._in_background(self.cancel))
        self._preview = ipywidgets.HTML(layout={"flex": "1 1 440px"}).add_class("labkit-script")
        self._progress = ipywidgets.HTML().add_class("labkit-progress")
        self._notices = ipywidgets.HTML()
        self._news = ipywidgets.HTML()  # apart, so that it is not said again as the output grows
        buttons = ipywidgets.HBox([self._save, self._submit, self._cancel])
        buttons.layout.margin = "6px 0 6px 24px"
        rows = [field.row for field in self._fields.values()]
        left = ipywidgets.VBox([*rows, buttons], layout={"flex": "0 0 385px"})
        top = ipywidgets.Box([left, self._preview], layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([top, self._notices, self._progress, self._news])

    def _offer_partition(self, choice: str | None) -> str:
        """The menu entry for a role or a name. An unknown one is added, and marked as wrong."""
        name = self._cluster.site.partition_for(self._job.replace(partition=choice))
        found = self._hardware.partition(name)
        menu = self._fields["partition"].box
        entry = found.name if found else name or str(menu.options[0])
        if entry not in menu.options:
            menu.options = [*menu.options, entry]
        return entry

    def _refresh(self) -> None:
        self.problems = self._read_job()
        partition = self._hardware.partition(self._fields["partition"].read())
        notes = limit_notes(partition) if partition and not partition.is_private else {}
        for name, most in self._cluster.site.limits.model_dump(exclude_none=True).items():
            notes[name] = f"up to {most} in this course"
        for name, field in self._fields.items():
            field.annotate(notes.get(name, ""), self.problems.get(name))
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

    def _read_job(self) -> dict[str, str]:
        """Make a Job from the boxes, and return whatever is wrong with it."""
        values, problems = dict(self._unshown), {}
        for name, field in self._fields.items():
            try:
                values[name] = field.read()
            except ValueError as error:
                problems[name] = str(error)
        try:
            job = self._job = Job(**values)
        except InvalidJob as error:
            problems |= error.problems
            # The limits can still be held against the fields that are right.
            right = {name: value for name, value in values.items() if name not in problems}
            with suppress(InvalidJob):
                job = Job(**{"command": "true", **right})
                return self._past_limits(job) | problems
            return problems
        return self._past_limits(job) | problems

    def _past_limits(self, job: Job) -> dict[str, str]:
        try:
            request = self._cluster.scheduler.parse_script(self._cluster.script(job)).request
        except InvalidJob as error:  # a job that this scheduler cannot express
            return error.problems
        site = self._cluster.site
        return limit_problems(request, self._hardware) | site.limits.problems_with(job)

    def _set_buttons(self) -> None:
        # A button that is disabled loses the keyboard's focus, so no press may disable one.
        self._save.disabled = self._submit.disabled = bool(self.problems)
        self._cancel.disabled = self.submitted is None
        busy = self._following or self._sending.locked()
        self._submit.description = "Wait ..." if busy else "Submit"
        self._submit.button_style = "" if busy else "primary"

    def _submit_once(self) -> None:
        if self._following or not self._sending.acquire(blocking=False):
            return
        self._set_buttons()
        self._show_text(cards.GREY, "Sending ...")
        self._in_background(self.submit, afterwards=self._allow_clicks_again)

    def _allow_clicks_again(self) -> None:
        time.sleep(DOUBLE_CLICK_SECONDS)
        self._sending.release()
        self._set_buttons()

    def _follow(self, job: SubmittedJob) -> None:
        def show(html: str, summary: str) -> None:
            if job is self.submitted:  # Python may have submitted a newer one since
                self._show(html, summary)

        try:
            show_progress(job, show)
        finally:
            if job is self.submitted:
                self._following = False
                self._set_buttons()

    def _in_background(
        self, work: Callable[[], object], afterwards: Callable[[], None] = lambda: None
    ) -> None:
        def run() -> None:
            try:
                work()
            except (LabkitError, OSError) as error:  # a thread has no cell in which to fail
                self._show_text(cards.RED, str(error))
            finally:
                afterwards()

        threading.Thread(target=run, daemon=True).start()

    def _show(self, html: str, summary: str) -> None:
        self._progress.value, self._news.value = html, cards.spoken(summary)

    def _show_text(self, colour: str, text: str) -> None:
        self._show(cards.card(colour, cards.preformatted(text)), text)


def _button(label: str, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=label, layout={"width": "110px"})
    button.on_click(lambda _: action())
    return button
