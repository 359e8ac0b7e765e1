"""Work out a job's peak memory on its fullest node, from the peaks of its steps.

That is the figure which --mem must cover, because --mem is a limit for each node.
"""

import math
from collections import Counter
from collections.abc import Sequence

from labkit.model.limits import largest
from labkit.model.records import Partition, Step, Usage
from labkit.model.units import MIB

MEMORY_HEADROOM = 1.2
LEAST_MEMORY = 100 * MIB  # starting bash, srun and Python needs memory that samples miss


def requested_on_a_node(job: Usage) -> int | None:
    """Return the most memory that the job was given on any one node, in bytes.

    With --mem-per-cpu the nodes can differ. The first node, where the script runs, has the most.
    """
    if job.requested_memory_bytes is None:
        return None
    first = [step.allowed_bytes or 0 for step in job.steps if step.name == "batch"]
    return max([job.requested_memory_bytes // job.nodes, *first])


def peaks_on_a_node(job: Usage) -> tuple[int, int]:
    """Return two peaks in bytes: the script's own, and that of the steps that srun started."""
    script = max((s.memory_bytes for s in job.steps if s.name == "batch"), default=0)
    started = [step for step in job.steps if step.name != "batch" and step.memory_bytes]
    alone = max((on_a_node(step, job) for step in started), default=0)
    together = _side_by_side([s for s in started if s.name != "extern" and s.start], job)
    # Steps need not peak at the same moment, so their sum is capped at what the job was given.
    return script, max(alone, min(together, requested_on_a_node(job) or together))


def on_a_node(step: Step, job: Usage) -> int:
    """Estimate a step's peak memory on its fullest node, in bytes."""
    if step.nodes == 1:
        return step.memory_bytes
    # Slurm fills the first node first, so assume that its share of the tasks is as large as its
    # share of the CPUs.
    first = [s.cpus / job.cpus for s in job.steps if s.name == "batch" and job.cpus]
    tasks = min(math.ceil(step.tasks * max([1 / step.nodes, *first])), step.tasks - step.nodes + 1)
    return min(step.memory_bytes, max(tasks, 1) * step.largest_task_bytes or step.memory_bytes)


def _side_by_side(steps: list[Step], job: Usage) -> int:
    """Return the most memory that steps running at the same time held on one node.

    This goes through the steps' starts and ends in order. A step on several nodes counts on all
    nodes.
    """
    events = []
    for step in (step for step in steps if step.start != step.end):
        place, size = step.node_list if step.nodes == 1 else "all", on_a_node(step, job)
        # Times are ISO text, so they sort, and a running step's "Unknown" comes last.
        events += [(step.start, size, place), (step.end, -size, place)]
    held: Counter[str] = Counter()
    most = 0
    for _, change, place in sorted(events):  # within one second, ends come before starts
        held[place] += change
        if change > 0:
            here = (
                [size for node, size in held.items() if node != "all"]
                if place == "all"
                else [held[place]]
            )
            most = max(most, held["all"] + max(here, default=0))
    return most


def ran_out_of_memory(job: Usage) -> bool:
    """Whether the job, or one of its steps, was killed for using too much memory.

    Not every site reports OUT_OF_MEMORY. One that enforces the limit by sampling reports only
    FAILED, so a killed job whose peak reached its request counts too.
    """
    if any(part.state == "OUT_OF_MEMORY" for part in job.steps) or job.state == "OUT_OF_MEMORY":
        return True
    request = requested_on_a_node(job) or float("inf")
    if job.exit_code in ("0:9", "137:0", "9:0") and job.state == "FAILED":
        return sum(peaks_on_a_node(job)) >= request
    # When only a step is killed, the script goes on, and its last command sets the job's state.
    stopped = [step for step in job.steps if step.state == "CANCELLED"]
    past_it = any(on_a_node(step, job) >= request for step in stopped)
    return past_it and job.state in ("COMPLETED", "FAILED")


def memory_to_try(killed: Sequence[Usage], partition: Partition | None) -> int | None:
    """The next request for jobs that ran out of memory, or None if no node has more.

    Their true peak is unknown, so this doubles the request. It skips the sizes that they were seen
    to outgrow before they were stopped.
    """
    request = max(requested_on_a_node(job) or 0 for job in killed)
    seen = max(max(peaks_on_a_node(job)) for job in killed)
    size = max(2 * request, LEAST_MEMORY)
    while size < MEMORY_HEADROOM * seen:
        size *= 2
    size = within_a_node(math.ceil(size / MIB) * MIB, partition)
    return size if size > request else None


def within_a_node(size: int, partition: Partition | None) -> int:
    """That much memory, or all that the partition's largest node has, if that is known and less."""
    if not partition or partition.is_private:
        return size
    return min(size, largest(partition, "memory_bytes"))


def finished(job: Usage) -> bool:
    """Whether the job did all of its work, as far as accounting shows."""
    failed = any(step.state == "FAILED" for step in job.steps) or ran_out_of_memory(job)
    return job.state == "COMPLETED" and not failed
