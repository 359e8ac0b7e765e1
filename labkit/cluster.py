"""`Cluster` and `SubmittedJob`, the two classes through which a notebook or a program uses labkit.

They do little themselves: each method hands its session to jobs/ or advice/. What only some
methods need is imported inside them, so that `from labkit import connect` is quick.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from labkit.connection import Reply
from labkit.connection.ssh_client import user_on
from labkit.display.live_output import live_display, show_after_cell
from labkit.errors import JobRefused, LabkitError
from labkit.files.script_files import read_script
from labkit.jobs.followed_job import FollowedJob
from labkit.jobs.logs import LONGEST_OUTPUT
from labkit.jobs.receipts import find_receipt
from labkit.jobs.session import Session
from labkit.model.job import Job
from labkit.model.records import FAILED_STATES, JOB_MIME_TYPE, Hardware, NodeLoad, Status, Usage
from labkit.model.site import Site, load_site

if TYPE_CHECKING:
    from labkit.advice.check.findings import Check, Finding
    from labkit.advice.explain.explanation import Explanation
    from labkit.advice.usage.memory_trace import MemoryTrace
    from labkit.advice.usage.report import Report
    from labkit.advice.usage.sizing import Sizing
    from labkit.model.replies import UserLimits
    from labkit.model.script import Script


_clusters: dict[str, Cluster] = {}


def connect(site: str | Path | None = None) -> Cluster:
    """The cluster of a site's name or file. By default the one that `labkit site show` shows."""
    settings = load_site(site)
    if "{user}" in settings.model_dump_json():
        settings = settings.for_user(user_on(settings))
    # One Cluster for each site, so that one query follows all of its jobs.
    return _clusters.setdefault(settings.model_dump_json(), Cluster(settings))


class Cluster:
    """A site on which you can submit jobs, look at them and run commands. `connect` makes one."""

    def __init__(self, site: Site) -> None:
        self._session = Session(site)
        self.site = site
        self.scheduler = self._session.scheduler
        self.watcher = self._session.watcher

    def __repr__(self) -> str:
        return str(self._session)

    def script(self, job: Job) -> str:
        """The batch script for a job on this site."""
        from labkit.schedulers.templates import render

        return render(job, self.site)

    def save(self, job: Job) -> Path:
        """Write the job's script in the current folder. A file that you edited is left alone."""
        from labkit.jobs.submitting import save_script

        return save_script(self._session, job)

    def submit(self, job: Job) -> SubmittedJob:
        """Save the job's script, send it and the job's inputs, and submit it."""
        from labkit.jobs.prerequisites import check_prerequisites
        from labkit.jobs.submitting import make_log_folder

        make_log_folder(self._session, job)
        file = self.save(job)
        check_prerequisites(self._session, job.after)
        return self.submit_script(file, inputs=job.inputs, results=job.results)

    def submit_script(
        self,
        file: str | Path,
        inputs: Sequence[str] = (),
        results: Sequence[str] = (),
        *,
        force: bool = False,
        options: Sequence[str] = (),
    ) -> SubmittedJob:
        """Submit a script that you wrote yourself, exactly as it is. `options` go to sbatch."""
        from labkit.advice.check.before_submitting import check_and_submit

        receipt = check_and_submit(
            self._session, Path(file), inputs, results, force=force, options=options
        )
        return SubmittedJob(self._session, receipt)

    def submit_sent(self, file: Path) -> SubmittedJob:
        """Submit a script that `send` has already put on the site, without checking it first."""
        from labkit.advice.check.before_submitting import explain_refusal
        from labkit.jobs.submitting import submit

        text = read_script(file)
        try:
            receipt = submit(self._session, file.as_posix(), text)
        except JobRefused as refused:
            raise explain_refusal(self._session, file, text, str(refused)) from None
        return SubmittedJob(self._session, receipt)

    def job(self, job_id: str | int | None = None) -> SubmittedJob:
        """Pick a job up again, as after a restart of the kernel. With no id, the latest."""
        wanted = None if job_id is None else self.scheduler.check_id(job_id)
        job = SubmittedJob(self._session, find_receipt(self.site, wanted))
        self.watcher.queue()  # refresh now, or the job would show as PENDING until the next poll
        return job

    def jobs(self, ended: bool = False) -> list[Status]:
        """Your waiting and running jobs, and with `ended` also those that ended in the last day.

        Each call asks the scheduler at once. To follow a job, use its `state` or `wait`.
        """
        if ended:
            return self._session.all_jobs()
        return [job for job in self._session.queue() if not job.ended]

    def cancel(self, *ids: str | int) -> None:
        """Cancel jobs. One that has just ended is left as it is."""
        self._session.cancel(ids)

    def accounting(self, job_id: str | int) -> list[Usage]:
        """What a job used: one entry, or one for each task of an array."""
        query = self.scheduler.accounting([self.scheduler.check_id(job_id)])
        return self._session.ask(query).usages

    def check(self, job: Job | str | Path) -> Check:
        """The mistakes in a Job or in a script's file, with this site's limits. Submits nothing."""
        from labkit.advice.check.checking import text_to_check
        from labkit.advice.check.checking_on_site import check_on_site

        text = self.script(job) if isinstance(job, Job) else text_to_check(job)
        return check_on_site(self._session, text)

    def explain(self, job_id: str | int, rules: Sequence[str | Path] = ()) -> Explanation:
        """Why a job failed, or still waits. `rules` are files with an instructor's own rules."""
        from labkit.advice.explain.explaining import explain_job

        return explain_job(self._session, self.scheduler.check_id(job_id), rules)

    def report(self, job_id: str | int) -> Report:
        """What a job used beside what it asked for, and a better request."""
        from labkit.advice.usage.reporting import report_job

        return report_job(self._session, self.scheduler.check_id(job_id))

    def watch_memory(self, job_id: str | int, seconds: float | None = None) -> MemoryTrace:
        """Read a job's memory until it ends, or for `seconds`. A notebook plots it as it goes."""
        from labkit.advice.usage.memory_trace import trace_memory

        with live_display() as show:
            return trace_memory(self._session, self.scheduler.check_id(job_id), seconds, show)

    def partition(self, role: str) -> str:
        """This site's name for the "cpu" or the "gpu" partition."""
        return self.site.partition(role)

    def hardware(self) -> Hardware:
        """The site's partitions and nodes."""
        return self._session.hardware()

    def limits(self, partition: str = "cpu") -> UserLimits:
        """How many jobs the site allows you, and how long each may be."""
        from labkit.jobs.room import limits_in

        return limits_in(self._session, partition)

    def wait_for_room(self, jobs: int = 1, timeout: float | None = None) -> None:
        """Wait until the site's limit lets you submit this many more jobs, or array tasks."""
        from labkit.jobs.room import wait_for_room

        wait_for_room(self._session, jobs, timeout)

    def node_loads(self) -> list[NodeLoad]:
        """What is free now, for each node of each partition."""
        return self._session.ask(self.scheduler.node_loads())

    def shell(self, lines: str) -> Reply:
        """Run lines of bash in the work folder on the login node, after the site's set-up."""
        from labkit.advice.waiting.typed_lines import run_typed_lines

        return run_typed_lines(self._session, lines)

    def send(self, *names: str) -> None:
        """Copy files or folders from the current folder to the site's work folder."""
        self._session.send(names)

    def fetch(self, *names: str) -> None:
        """Copy files or folders from the site's work folder to the current folder."""
        self._session.fetch(names)

    def ask(self, command: str) -> str:
        """Run a command without the site's set-up, and return its output. It must succeed."""
        return self._session.output_of(command, self._session.folders.current())

    def try_submitting(self, script: Script, command: str) -> Reply:
        """Run a command that ends in sbatch, with the site's account and QOS added to it."""
        options = map(shlex.quote, self.scheduler.site_options(script, self.site))
        return self._session.run_after_set_up(" ".join([command, *options]))

    def raise_if_down(self, reply: Reply) -> None:
        """Raise SiteUnreachable if the reply shows that the scheduler is missing or is down."""
        self._session.raise_if_down(reply)


def session_of(cluster: Cluster) -> Session:
    """A cluster's session, for the rest of labkit. It is not part of the stable interface."""
    return cluster._session


class SubmittedJob(FollowedJob):
    """A job that `Cluster.submit` has submitted. A notebook shows its script, state and output."""

    _shown = False  # whether a notebook has shown why it failed
    _failure: Explanation | None = None

    def wait(self, timeout: float | None = None, *, explain: bool = True) -> Self:
        """Wait for the end, and fetch the results. A job that fails is no error: see `state`.

        In a notebook, the reason for a failure is shown after the cell, unless `explain` is False.
        """
        is_news = not self._fetched
        super().wait(timeout)
        if is_news and explain and self._failed:
            show_after_cell(lambda: None if self._shown else self.failure())
        return self

    def explain(self) -> Explanation:
        """Why the job failed, or why it still waits."""
        from labkit.advice.explain.explaining import explain_job, explain_text

        if self.state == "LOST":  # its log is all that is left
            log = "" if self._is_replaced else self.output()
            return replace(explain_text(log), heading=self.summary(), state="LOST")
        self._check_that_it_is_known()
        return explain_job(self._session, self.id)

    def failure(self) -> Explanation | None:
        """Why the job failed, or None if it has not. To be quick, it reads only the logs' ends."""
        from labkit.advice.explain.explaining import explain_job

        if self._failed and self._failure is None:
            with suppress(LabkitError):  # the job's state and output are still worth showing
                self._check_that_it_is_known()
                self._failure = explain_job(self._session, self.id, last_bytes=LONGEST_OUTPUT)
        return self._failure

    def report(self) -> Report:
        """What the job used beside what it asked for, and a better request."""
        from labkit.advice.usage.reporting import report_job

        self._check_that_it_is_known()
        return report_job(self._session, self.id)

    def watch_memory(self, seconds: float | None = None) -> MemoryTrace:
        """Read the job's memory until it ends, or for `seconds`."""
        from labkit.advice.usage.memory_trace import trace_memory

        self._check_that_it_is_known()
        with live_display() as show:
            return trace_memory(self._session, self.id, seconds, show)

    def warnings(self) -> list[Finding]:
        """The warnings that `labkit check` has for the job's script."""
        from labkit.advice.check.checking import warnings_in

        return warnings_in(self.script, self._session.site.scheduler)

    def _wait_for(self, done: Callable[[Status], bool], timeout: float | None) -> None:
        from labkit.advice.waiting.showing_the_wait import showing

        with showing(self, done) as show_unless_done:
            super()._wait_for(show_unless_done, timeout)

    @property
    def _failed(self) -> bool:
        if self.state == "CANCELLED":  # which is no news, unless Slurm did it over --export
            options = self._session.scheduler.parse_script(self.script).options
            return self._session.site.is_practice and "export" in options and not self.output(1)
        return self.state in FAILED_STATES - {"LOST"}

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from labkit.display.cards import job_card

        summary, state, output = self.summary(), self.state, self.output()
        text = f"{self.script}\n$ {self.typed}\n{summary}\n{output}"
        html = job_card(self.script, self.typed, state, summary, output)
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


def check_file(file: str | Path, cluster: Cluster | None = None, scheduler: str = "slurm") -> Check:
    """The mistakes in a script's file. With a cluster, also those that only its site can find."""
    from labkit.advice.check.checking import check_script, text_to_check

    return cluster.check(file) if cluster else check_script(text_to_check(file), scheduler)


def right_size(
    job: Job | str | Path,
    cluster: Cluster | None = None,
    *,
    tries: int = 6,
    inputs: Sequence[str] = (),
    say: Callable[[str], None] = print,
) -> Sizing:
    """Find the memory for a Job or a script, in up to `tries` runs and one more to confirm."""
    from labkit.advice.usage.sizing import find_memory

    return find_memory(session_of(cluster or connect()), job, tries, inputs, say)
