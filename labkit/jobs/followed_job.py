"""The handle of a job that the scheduler has taken."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labkit.advice.check.findings import Finding
from labkit.advice.check.for_slurm.without_site import warnings_in
from labkit.advice.explain.explaining import explain_job, explain_text
from labkit.advice.explain.explanation import Explanation
from labkit.advice.usage.memory_trace import MemoryTrace
from labkit.advice.usage.report import Report
from labkit.display.cards import job_card
from labkit.display.live_output import show_after_cell
from labkit.errors import CommandFailed, LabkitError, LoginNeeded, SiteUnreachable, WaitTimeout
from labkit.jobs.receipts import Receipt
from labkit.jobs.results import LONGEST_OUTPUT, JobFiles
from labkit.jobs.watcher import ID_REUSED
from labkit.model.records import FAILED_STATES, Status, Usage

if TYPE_CHECKING:
    from labkit.cluster import Cluster

JOB_MIME_TYPE = "application/vnd.labkit.job+json"
MOST_FAILURES = 3  # a wait rides out fewer unanswered questions in a row than this


class SubmittedJob:
    """Made by `Cluster.submit`. A notebook shows its script, sbatch line, state and output."""

    def __init__(self, receipt: Receipt, cluster: "Cluster", files: JobFiles) -> None:
        self.id = receipt.id
        self.script = receipt.script
        self.sbatch_line = receipt.command
        self.missing_results: list[str] = []
        self._cluster = cluster
        self._watcher = cluster.watcher
        self._submitted = receipt.submitted
        self._files = files
        self._final: Status | None = None
        self._fetched = False
        self._shown = False  # whether a notebook has shown its end
        self._failure: Explanation | None = None

    @property
    def folder(self) -> Path:
        """From where it was submitted. Its results arrive there."""
        return self._files.here

    def fetch_into(self, folder: Path, *names: str) -> None:
        """Copy more from the folder in which the job ran."""
        self._files.connection.fetch(self._files.there, names, folder)

    def status(self) -> Status:
        """Safe to call in a loop: Slurm is asked only as often as the site allows."""
        status = self._final or self._watcher.status(self.id, self._submitted)
        if status.ended:
            self._final = status  # a later job may be given the same id
        return status

    @property
    def state(self) -> str:
        return self.status().state

    @property
    def exit_code(self) -> int | None:
        return self.status().exit_code

    def wait(self, timeout: float | None = None, *, explain: bool = True) -> "SubmittedJob":
        """Wait for the end, and fetch the results. A job that fails is no error: see `state`."""
        try:
            self._wait_for(lambda status: status.ended, timeout)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Job {self.id} goes on. To stop it: labkit cancel {self.id}")
            raise
        if not self._fetched:
            # Once the id is another job's, the files may well be that job's too.
            self.missing_results = [] if self._is_replaced else self._fetch_results()
            self._fetched = True
            if explain and self._failed:
                show_after_cell(lambda: None if self._shown else self.failure())
        return self

    def _fetch_results(self) -> list[str]:
        try:
            return self._files.fetch_results()
        except (SiteUnreachable, CommandFailed) as error:
            raise type(error)(
                f"{error}\nJob {self.id} has ended. To fetch its results: labkit wait {self.id}"
            ) from None

    def wait_until_started(self, timeout: float | None = None) -> "SubmittedJob":
        self._wait_for(lambda status: status.state not in ("PENDING", "CONFIGURING"), timeout)
        return self

    def cancel(self) -> None:
        if not self.status().ended and not self._watcher.id_is_reused(self.id, self._submitted):
            self._cluster.cancel(self.id)

    def output(self, limit: int = LONGEST_OUTPUT) -> str:
        """What the job has printed so far, cut to the last `limit` bytes."""
        doubt = f"[... a later job has the id {self.id}, and may have written this ...]\n"
        return doubt * self._is_replaced + self._files.read_logs(limit)

    def accounting(self) -> Usage:
        """What the job used. For an array, `Cluster.accounting` lists every task."""
        self._check_that_it_is_known()
        for attempt in range(5):
            # The accounting database hears of a job's end a moment after the controller does.
            time.sleep(attempt * self._cluster.site.poll_seconds)
            usages = self._cluster.accounting(self.id)
            if len(usages) > 1:
                raise CommandFailed(
                    f"Job {self.id} is an array. Use cluster.accounting({self.id!r})."
                )
            if usages and (usages[0].state == self.state or not self.status().ended):
                return usages[0]
        raise CommandFailed(
            f"The accounts have no record of job {self.id}'s end. Try again shortly."
        )

    def explain(self) -> Explanation:
        if self.state == "LOST":  # its log is all that is left
            log = "" if self._is_replaced else self.output()
            return replace(explain_text(log), heading=self.summary(), state="LOST")
        self._check_that_it_is_known()
        return self._cluster.explain(self.id)

    def report(self) -> Report:
        self._check_that_it_is_known()
        return self._cluster.report(self.id)

    def watch_memory(self, seconds: float | None = None) -> MemoryTrace:
        self._check_that_it_is_known()
        return self._cluster.watch_memory(self.id, seconds)

    def warnings(self) -> list[Finding]:
        return warnings_in(self.script, self._cluster.site.scheduler)

    def _check_that_it_is_known(self) -> None:
        """Before anything is asked by the id alone."""
        if self._final and self._final.state == "LOST":
            raise CommandFailed(self.summary())
        if self._watcher.id_is_reused(self.id, self._submitted):
            raise CommandFailed(f"Job {self.id} cannot be looked up. {self._why_it_is_gone(True)}")

    def _why_it_is_gone(self, is_replaced: bool) -> str:
        title = self._cluster.scheduler.title
        if is_replaced:
            return f"{title} has forgotten it, and given its id to a later job."
        return f"{title} has no record of it any more; its output may tell how far it got."

    @property
    def _is_replaced(self) -> bool:
        return self._final is not None and self._final.reason == ID_REUSED

    @property
    def _failed(self) -> bool:
        return self.state in FAILED_STATES - {"CANCELLED", "LOST"}

    def failure(self) -> Explanation | None:
        """What is shown unasked beside a failed job. To be quick it reads only the logs' end."""
        if self._failed and self._failure is None:
            with suppress(LabkitError):  # the job's state and output are still worth showing
                self._check_that_it_is_known()
                self._failure = explain_job(self._cluster, self.id, last_bytes=LONGEST_OUTPUT)
        return self._failure

    def _wait_for(self, done: Callable[[Status], bool], timeout: float | None) -> None:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not ((status := self._status_if_answered()) and done(status)):
            left = deadline - time.monotonic()
            if left <= 0:
                state = status.state if status else "out of reach"
                raise WaitTimeout(
                    f"Job {self.id} is still {state} after {timeout:g} seconds. "
                    f"Wait again, or stop it with: labkit cancel {self.id}"
                )
            # Short naps, because another thread may shorten the pause.
            time.sleep(min(self._watcher.seconds_until_due(), left, 0.25))

    def _status_if_answered(self) -> Status | None:
        try:
            return self.status()
        except SiteUnreachable as error:
            # Refused logins are not repeated, because a site may lock the account for them.
            if self._watcher.failures < MOST_FAILURES and not isinstance(error, LoginNeeded):
                return None
            raise type(error)(
                f"{error}\nJob {self.id} is not cancelled. To pick it up: labkit wait {self.id}"
            ) from None

    def summary(self) -> str:
        """One line on how the job is doing."""
        status = self.status()
        text = f"Job {self.id}: {status.state}"
        if status.state == "PENDING" and status.reason:
            text += f" ({status.reason})"
        if status.nodes:
            text += f" on {status.nodes}"
        if status.exit_code:
            text += f", exit code {status.exit_code}"
        if status.state == "LOST":
            text += f". {self._why_it_is_gone(self._is_replaced)}"
        if self.missing_results:
            text = text.removesuffix(".") + f". It did not write {', '.join(self.missing_results)}."
        return text

    def __repr__(self) -> str:
        return f"<SubmittedJob {self.id} on {self._cluster.site.name}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        summary, state, output = self.summary(), self.state, self.output()
        text = f"{self.script}\n$ {self.sbatch_line}\n{summary}\n{output}"
        html = job_card(self.script, self.sbatch_line, state, summary, output)
        for finding in self.warnings():
            text, html = f"{text}\n{finding}", html + finding.html()
        if failure := self.failure():
            text, html = f"{text}\n{failure.causes_text()}", html + failure.causes_html()
            self._shown = True
        return {
            "text/plain": text,
            "text/html": html,
            JOB_MIME_TYPE: {"id": self.id, "state": state},
        }
