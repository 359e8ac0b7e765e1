"""Read a running job's memory again and again, to see when it is needed."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labkit.advice.usage.reporting import running_steps, sample_seconds
from labkit.display import plots
from labkit.errors import BadInput, CommandFailed
from labkit.jobs import history
from labkit.jobs.watcher import LONGEST_PAUSE, SLOWDOWN
from labkit.model.records import Status
from labkit.model.units import describe_memory
from labkit.schedulers.slurm import accounting, slurm_commands

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from labkit.cluster import Cluster


@dataclass(frozen=True)
class MemoryTrace(plots.Plotted):
    id: str
    requested_bytes: int | None  # over all of its nodes, like the samples
    samples: list[tuple[float, int]]  # seconds since the job's start, and bytes

    def plot(self) -> "Figure":
        return plots.memory_over_time(self.id, self.samples, self.requested_bytes)

    def description(self) -> str:
        step = max(1, math.ceil((len(self.samples) - 1) / 5))
        few = [*self.samples[:-1:step], *self.samples[-1:]]
        points = ", ".join(f"{describe_memory(size)} at {when:.0f} s" for when, size in few)
        return f"A line of the memory in use over time. It passes through {points or 'no point'}."

    def __str__(self) -> str:
        if not self.samples:
            return f"Job {self.id}: memory unknown. It ended before Slurm had measured it."
        when, most = max(self.samples, key=lambda sample: sample[1])
        return (
            f"Job {self.id}: the highest of {len(self.samples)} readings is "
            f"{describe_memory(most)}, after {when:.0f} s. "
            f"It asked for {describe_memory(self.requested_bytes)} in all."
        )


def trace_memory(
    cluster: "Cluster", job_id: str, seconds: float | None, show: Callable[[MemoryTrace], None]
) -> MemoryTrace:
    """Watch until the job ends, `seconds` have passed, or Ctrl-C. The job is left running."""
    if cluster.site.scheduler == "pbs":
        raise CommandFailed(f"PBS tells only the peak so far. See it with: labkit report {job_id}")
    if sample_seconds(cluster) is None:
        raise CommandFailed(f"{cluster.site.name} does not measure memory. Use top inside the job.")
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    _wait_for_start(cluster, job_id, deadline)
    details = history.details(cluster, job_id)
    began = time.monotonic() - (accounting.seconds(details.get("RunTime", "")) or 0)
    trace = MemoryTrace(job_id, accounting.memory_in(details.get("TRES", "")), [])
    own_id = details.get("JobId", job_id)
    with suppress(KeyboardInterrupt):
        while True:
            steps = running_steps(cluster, [own_id]).get(own_id, [])
            if size := sum(step.memory_bytes for step in steps):
                trace.samples.append((time.monotonic() - began, size))
                show(trace)
            left = deadline - time.monotonic()
            if left <= 0 or (not steps and _status(cluster, job_id).state != "RUNNING"):
                break
            # sstat makes the node measure afresh, however seldom Slurm does so by itself.
            # A long job needs fewer points.
            time.sleep(min(left, max(1, cluster.site.poll_seconds, len(trace.samples) / 60)))
    return trace


def _status(cluster: "Cluster", job_id: str) -> Status:
    usages = history.usages(cluster, job_id).values()
    task, *others = history.statuses(cluster, job_id, usages)
    if others or slurm_commands.tasks_in(task.id) > 1:
        raise BadInput(f"Job {job_id} has several tasks. Name one of them, as in {job_id}_1.")
    return task


def _wait_for_start(cluster: "Cluster", job_id: str, deadline: float) -> None:
    pause = cluster.site.poll_seconds
    status = _status(cluster, job_id)
    if status.ended:
        raise CommandFailed(
            f"Job {job_id} has ended, and Slurm keeps only its peak: labkit report {job_id}"
        )
    while status.state in ("PENDING", "CONFIGURING"):
        if time.monotonic() >= deadline:
            raise CommandFailed(f"Job {job_id} still waits. To see why: labkit explain {job_id}")
        time.sleep(pause)
        pause = min(SLOWDOWN * pause, LONGEST_PAUSE * cluster.site.poll_seconds)
        status = _status(cluster, job_id)
