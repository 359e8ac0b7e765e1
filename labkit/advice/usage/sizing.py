"""Find a job's memory by trial: double the request until it fits, then trim and confirm."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from labkit.advice.check.before_submitting import check_and_submit
from labkit.advice.explain.causes import shows_an_error
from labkit.advice.explain.explaining import explain_job
from labkit.advice.explain.explanation import Explanation
from labkit.advice.usage.attempts import Attempt, plot_attempts
from labkit.advice.usage.headroom import round_memory
from labkit.advice.usage.reporting import report_job
from labkit.advice.waiting.showing_the_wait import showing
from labkit.display import plots
from labkit.errors import BadInput, CommandFailed
from labkit.files.script_files import read_script
from labkit.jobs.followed_job import FollowedJob
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.session import Session
from labkit.jobs.submitting import make_log_folder, save_script
from labkit.model import units
from labkit.model.job import Job
from labkit.model.limits import largest
from labkit.model.peaks import MEMORY_HEADROOM, finished
from labkit.schedulers.templates import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIRST_REQUEST = 500 * units.MIB  # for a job that names no memory
MOST_TRIES = 20


@dataclass
class Sizing(plots.Plotted):
    """The runs that were made to find a job's memory, and what they showed."""

    attempts: list[Attempt]
    verdict: str

    @property
    def memory(self) -> str | None:
        """The smallest request with which the job completed, ready for --mem."""
        worked = [a.requested_bytes for a in self.attempts if a.outcome == "completed"]
        return units.format_memory(min(worked)) if worked else None

    def plot(self) -> "Figure":
        return plot_attempts(self.attempts)

    def description(self) -> str:
        return f"A bar for each attempt's request. {'. '.join(map(str, self.attempts))}."

    def __str__(self) -> str:
        return self.verdict


def find_memory(
    session: Session,
    job: Job | str | Path,
    tries: int,
    inputs: Sequence[str],
    say: Callable[[str], None],
) -> Sizing:
    """Find the memory for a Job or a script, in up to `tries` runs and one more to confirm."""
    if not isinstance(tries, int) or not 1 <= tries <= MOST_TRIES:
        raise BadInput(f"tries is {tries!r}. Write a whole number from 1 to {MOST_TRIES}.")
    runs = _Runs(session, job, inputs, say)
    size, most = runs.first_request, runs.node_memory
    while (attempt := runs.attempt(size)).outcome == "out of memory":
        if size >= most:
            verdict = f"It does not fit in {units.format_memory(most)}, all that a node has."
            return Sizing(runs.attempts, f"{verdict} Work in chunks, or use a larger partition.")
        size = min(2 * size, most)
        if len(runs.attempts) == tries:
            verdict = f"Every try ran out of memory. Go on from --mem={units.format_memory(size)}."
            return Sizing(runs.attempts, verdict)
    if attempt.outcome == "failed":
        return Sizing(runs.attempts, f"It failed, and not for its memory.\n{runs.explanation}")
    verdict = _trim(runs, attempt)
    return Sizing(runs.attempts, verdict)


def _trim(runs: "_Runs", fitted: Attempt) -> str:
    keep = f"Use --mem={units.format_memory(fitted.requested_bytes)}."
    if fitted.suggested_bytes is None:
        return f"{keep} It cannot be trimmed, because its peak is unknown: {fitted.why_unknown}."
    # A sample can miss the peak. A request that was killed is too small, whatever was measured.
    killed = max((a.requested_bytes for a in runs.attempts[:-1]), default=0)
    size = max(fitted.suggested_bytes, round_memory(MEMORY_HEADROOM * killed))
    if size >= fitted.requested_bytes:
        return f"{keep} It is close to the peak, so there is nothing to trim."
    if runs.attempt(size).outcome != "completed":
        return f"{keep} The trimmed request failed, so Slurm's samples may have missed the peak."
    return f"Use --mem={units.format_memory(size)}. One more run has confirmed it."


class _Runs:
    """Submit one job again and again, with only its memory changed."""

    explanation: Explanation  # of the latest attempt

    def __init__(
        self,
        session: Session,
        job: Job | str | Path,
        inputs: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        self._session, self.attempts = session, list[Attempt]()
        self._job, self._inputs, self._say = job, inputs, say
        scheduler = session.scheduler
        if not scheduler.memory_option and not isinstance(job, Job):
            raise BadInput(
                f"On {scheduler.title}, right-sizing takes a Job, in Python, and not a script."
            )
        script = scheduler.parse_script(
            render(job, session.site) if isinstance(job, Job) else read_script(Path(job))
        )
        if script.options.keys() & {"mem-per-cpu", "mem-per-gpu"} and not isinstance(job, Job):
            raise BadInput(
                f"Right-sizing changes --mem, and {job} asks in another way. Use --mem there."
            )
        hardware = session.hardware()
        partition = hardware.partition(script.request.partition)
        sizes = [
            sys.maxsize if p.is_private else largest(p, "memory_bytes")  # then sbatch will say
            for p in ([partition] if partition else hardware.partitions)
        ]
        self.node_memory = max(sizes)
        self.first_request = min(script.request.memory_bytes or FIRST_REQUEST, self.node_memory)

    def attempt(self, size: int) -> Attempt:
        run = self._submit(units.format_memory(size))
        try:
            with showing(run, lambda status: status.ended) as has_ended:
                next(filter(has_ended, run.updates()))
            run.wait()
        except KeyboardInterrupt:
            run.cancel()
            with when_stopped(lambda: f"Job {run.id} is cancelled."):
                raise KeyboardInterrupt(f"Job {run.id} is cancelled.") from None
        if run.state == "LOST":
            raise CommandFailed(run.summary())
        self.explanation = explain_job(self._session, run.id)
        causes, report = self.explanation.causes, report_job(self._session, run.id)
        # With no `set -e`, a script whose program has crashed can still end as COMPLETED.
        worked = run.state == "COMPLETED" and all(map(finished, report.tasks))
        outcome = "completed" if worked and not shows_an_error(causes) else "failed"
        attempt = Attempt(
            id=run.id,
            requested_bytes=size,
            outcome="out of memory" if any(c.code == "out-of-memory" for c in causes) else outcome,
            peak_bytes=report.peak_memory_bytes,
            suggested_bytes=report.suggested_memory_bytes,
            why_unknown=report.why_unknown,
        )
        self.attempts.append(attempt)
        self._say(str(attempt))
        return attempt

    def _submit(self, memory: str) -> FollowedJob:
        session, job = self._session, self._job
        if isinstance(job, Job):
            job = job.replace(
                memory=memory, memory_per_cpu=None, inputs=[*job.inputs, *self._inputs]
            )
            make_log_folder(session, job)
            receipt = check_and_submit(session, save_script(session, job), job.inputs, job.results)
        else:
            option = f"{session.scheduler.memory_option}={memory}"
            receipt = check_and_submit(session, Path(job), self._inputs, options=[option])
        return FollowedJob(session, receipt)
