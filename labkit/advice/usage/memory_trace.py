"""Read a running job's memory again and again, to see when it is needed."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labkit.advice.usage.reporting import running_steps
from labkit.advice.waiting.waiting_card import Waiting
from labkit.display import plots
from labkit.display.live_output import progress_display
from labkit.errors import BadInput, CommandFailed
from labkit.jobs import history
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.next_steps import to_cancel
from labkit.jobs.polling import Poller, backing_off
from labkit.jobs.session import Session
from labkit.model.records import Status, tasks_in
from labkit.model.units import describe_memory

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class MemoryTrace(plots.Plotted):
    """A running job's memory at a series of moments."""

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
    session: Session, job_id: str, seconds: float | None, show: Callable[[MemoryTrace], None]
) -> MemoryTrace:
    """Watch until the job ends, `seconds` have passed, or Ctrl-C. The job is left running."""
    scheduler, site = session.scheduler, session.site
    _require_live_readings(session, job_id)
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)

    def goes_on() -> str:
        return f"Job {job_id} still waits. To stop it: {to_cancel(site, job_id)}"

    with progress_display() as show_wait, when_stopped(goes_on):
        _wait_for_start(session, job_id, seconds, show_wait)
    details = history.details_of(session, job_id)
    began, own_id = time.monotonic() - details.run_seconds, details.own_id or job_id
    trace, query = MemoryTrace(job_id, details.memory_bytes, []), scheduler.running_steps([own_id])
    # sstat makes the node measure afresh, however seldom Slurm does so by itself.
    poller = Poller(
        lambda: running_steps(session, query).get(own_id, []) if query else [],
        lambda _: max(1, site.poll_seconds, len(trace.samples) / 60),  # a long job needs fewer
    )
    with suppress(KeyboardInterrupt):
        for steps in poller.answers(deadline - time.monotonic()):
            if size := sum(step.memory_bytes for step in steps):
                trace.samples.append((time.monotonic() - began, size))
                show(trace)
            if not steps and _status(session, job_id).state != "RUNNING":
                break
    return trace


def _require_live_readings(session: Session, job_id: str) -> None:
    scheduler = session.scheduler
    if scheduler.running_steps([job_id]) is None:
        raise CommandFailed(
            f"{scheduler.title} tells only the peak so far. See it with: labkit report {job_id}"
        )
    if session.ask(scheduler.settings()).sample_seconds is None:
        raise CommandFailed(f"{session.site.name} does not measure memory. Use top inside the job.")


def _status(session: Session, job_id: str) -> Status:
    task, *others = history.look_up(session, job_id).tasks
    if others or tasks_in(task.id) > 1:
        raise BadInput(f"Job {job_id} has several tasks. Name one of them, as in {job_id}_1.")
    return task


def _wait_for_start(
    session: Session, job_id: str, seconds: float | None, show: Callable[[Waiting], None] | None
) -> None:
    poller = Poller(lambda: _status(session, job_id), backing_off(session.site.poll_seconds))
    for earlier_answers, status in enumerate(poller.answers(seconds)):
        if status.ended and not earlier_answers:
            raise CommandFailed(
                f"Job {job_id} has ended, and Slurm keeps only its peak: labkit report {job_id}"
            )
        if status.state not in ("PENDING", "CONFIGURING"):
            return
        if show:
            show(Waiting([status]))
    raise CommandFailed(f"Job {job_id} still waits. To see why: labkit explain {job_id}")
