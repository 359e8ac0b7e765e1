"""Lesson 07's method: double the memory until the job fits, measure, trim, and confirm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from labkit.advice.explain.causes import shows_an_error
from labkit.advice.explain.explanation import Explanation
from labkit.advice.usage.headroom import MEMORY_HEADROOM, round_memory
from labkit.cluster import Cluster, connect
from labkit.display import plots
from labkit.errors import BadInput
from labkit.files.script_files import read_script
from labkit.jobs.followed_job import SubmittedJob
from labkit.model import units
from labkit.model.job import Job
from labkit.model.limits import largest
from labkit.model.peaks import finished
from labkit.model.records import Attempt

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIRST_REQUEST = 500 * units.MIB  # for a job that names no memory
MOST_TRIES = 20


@dataclass
class Sizing(plots.Plotted):
    attempts: list[Attempt]
    verdict: str

    @property
    def memory(self) -> str | None:
        """The smallest request with which the job completed, ready for --mem."""
        worked = [a.requested_bytes for a in self.attempts if a.outcome == "completed"]
        return units.format_memory(min(worked)) if worked else None

    def plot(self) -> "Figure":
        return plots.attempts(self.attempts)

    def description(self) -> str:
        return f"A bar for each attempt's request. {'. '.join(map(str, self.attempts))}."

    def __str__(self) -> str:
        return self.verdict


def right_size(
    job: Job | str | Path,
    cluster: Cluster | None = None,
    *,
    tries: int = 6,
    inputs: Sequence[str] = (),
    say: Callable[[str], None] = print,
) -> Sizing:
    """Find the memory for a Job or a script, in up to `tries` runs and one more to confirm."""
    if not isinstance(tries, int) or not 1 <= tries <= MOST_TRIES:
        raise BadInput(f"tries is {tries!r}. Write a whole number from 1 to {MOST_TRIES}.")
    runs = _Runs(cluster or connect(), job, inputs, say)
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
        cluster: Cluster,
        job: Job | str | Path,
        inputs: Sequence[str],
        say: Callable[[str], None],
    ) -> None:
        self.cluster, self.attempts = cluster, list[Attempt]()
        self._job, self._inputs, self._say = job, inputs, say
        if cluster.site.scheduler == "pbs" and not isinstance(job, Job):
            raise BadInput("On PBS, right-sizing takes a Job, in Python, and not a script.")
        script = cluster.scheduler.parse_script(
            cluster.script(job) if isinstance(job, Job) else read_script(Path(job))
        )
        if script.options.keys() & {"mem-per-cpu", "mem-per-gpu"} and not isinstance(job, Job):
            raise BadInput(
                f"Right-sizing changes --mem, and {job} asks in another way. Use --mem there."
            )
        hardware = cluster.hardware()
        partition = hardware.partition(script.request.partition)
        sizes = [
            largest(p, "memory_bytes") for p in ([partition] if partition else hardware.partitions)
        ]
        self.node_memory = max(sizes)
        self.first_request = min(script.request.memory_bytes or FIRST_REQUEST, self.node_memory)

    def attempt(self, size: int) -> Attempt:
        run = self._submit(units.format_memory(size))
        try:
            run.wait(explain=False)
        except KeyboardInterrupt:
            run.cancel()
            raise KeyboardInterrupt(f"Job {run.id} is cancelled.") from None
        self.explanation = run.explain()
        causes, report = self.explanation.causes, run.report()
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

    def _submit(self, memory: str) -> SubmittedJob:
        if isinstance(self._job, Job):
            inputs = [*self._job.inputs, *self._inputs]
            return self.cluster.submit(
                self._job.replace(memory=memory, memory_per_cpu=None, inputs=inputs)
            )
        return self.cluster.submit_script(self._job, self._inputs, options=[f"--mem={memory}"])
