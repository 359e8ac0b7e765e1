"""The handle of a job that the scheduler has taken."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labkit.advice.check import warnings_in
from labkit.advice.explanation import Explanation
from labkit.advice.findings import Finding
from labkit.advice.report_card import Report
from labkit.cards import job_card
from labkit.errors import CommandFailed, LabkitError, WaitTimeout
from labkit.job_files import LONGEST_OUTPUT, JobFiles
from labkit.notebook import show_after_cell
from labkit.records import FAILED_STATES, Status, Usage
from labkit.watch import Watcher
from labkit.workflows.explain import explain_job
from labkit.workflows.memory_trace import MemoryTrace

if TYPE_CHECKING:
    from labkit.cluster import Cluster

JOB_MIME_TYPE = "application/vnd.labkit.job+json"


class SubmittedJob:
    """Made by `Cluster.submit`. A notebook shows its script, sbatch line, state and output."""

    def __init__(
        self,
        job_id: str,
        script: str,
        sbatch_line: str,
        cluster: "Cluster",
        watcher: Watcher,
        files: JobFiles,
    ) -> None:
        self.id = job_id
        self.script = script
        self.sbatch_line = sbatch_line
        self.missing_results: list[str] = []
        self._cluster = cluster
        self._watcher = watcher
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
        status = self._final or self._watcher.status(self.id)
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
            self.missing_results = self._files.fetch_results()
            self._fetched = True
            if explain and self._failed:
                show_after_cell(lambda: None if self._shown else self.failure())
        return self

    def wait_until_started(self, timeout: float | None = None) -> "SubmittedJob":
        self._wait_for(lambda status: status.state not in ("PENDING", "CONFIGURING"), timeout)
        return self

    def cancel(self) -> None:
        if not self.status().ended:
            self._cluster.cancel(self.id)

    def output(self, limit: int = LONGEST_OUTPUT) -> str:
        """What the job has printed so far, cut to the last `limit` bytes."""
        return self._files.read_logs(limit)

    def accounting(self) -> Usage:
        """What the job used. For an array, `Cluster.accounting` lists every task."""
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
        return self._cluster.explain(self.id)

    def report(self) -> Report:
        return self._cluster.report(self.id)

    def watch_memory(self, seconds: float | None = None) -> MemoryTrace:
        return self._cluster.watch_memory(self.id, seconds)

    def warnings(self) -> list[Finding]:
        return warnings_in(self.script, self._cluster.site.scheduler)

    @property
    def _failed(self) -> bool:
        return self.state in FAILED_STATES - {"CANCELLED", "LOST"}

    def failure(self) -> Explanation | None:
        """What is shown unasked beside a failed job. To be quick it reads only the logs' end."""
        if self._failed and self._failure is None:
            with suppress(LabkitError):  # the job's state and output are still worth showing
                self._failure = explain_job(self._cluster, self.id, last_bytes=LONGEST_OUTPUT)
        return self._failure

    def _wait_for(self, done: Callable[[Status], bool], timeout: float | None) -> None:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not done(status := self.status()):
            left = deadline - time.monotonic()
            if left <= 0:
                raise WaitTimeout(
                    f"Job {self.id} is still {status.state} after {timeout:g} seconds. "
                    f"Wait again, or stop it with: labkit cancel {self.id}"
                )
            # Short naps, because another thread may shorten the pause.
            time.sleep(min(self._watcher.seconds_until_due(), left, 0.25))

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
            text += f". {self._cluster.scheduler.title} has no record of it any more; "
            text += "its output may tell how far it got."
        if self.missing_results:
            text += f". It did not write {', '.join(self.missing_results)}."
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
