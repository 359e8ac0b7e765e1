"""From the peaks of a job's steps to the figure that --mem must cover: its fullest node's."""

import math
from collections import Counter

from labkit.records import Step, Usage


def requested_on_a_node(job: Usage) -> int | None:
    """With --mem-per-cpu nodes differ, and the first, where the script runs, has the most."""
    if job.requested_memory_bytes is None:
        return None
    first = [step.allowed_bytes or 0 for step in job.steps if step.name == "batch"]
    return max([job.requested_memory_bytes // job.nodes, *first])


def peaks_on_a_node(job: Usage) -> tuple[int, int]:
    """The peak of the script itself, and that of the steps which srun started."""
    script = max((s.memory_bytes for s in job.steps if s.name == "batch"), default=0)
    started = [step for step in job.steps if step.name != "batch" and step.memory_bytes]
    alone = max((on_a_node(step, job) for step in started), default=0)
    together = _side_by_side([s for s in started if s.name != "extern" and s.start], job)
    # Steps need not peak at the same moment, so their sum may pass what the job was given.
    return script, max(alone, min(together, requested_on_a_node(job) or together))


def on_a_node(step: Step, job: Usage) -> int:
    if step.nodes == 1:
        return step.memory_bytes
    # Slurm fills the first node before the next, so that node's share of the CPUs counts.
    first = [s.cpus / job.cpus for s in job.steps if s.name == "batch" and job.cpus]
    tasks = min(math.ceil(step.tasks * max([1 / step.nodes, *first])), step.tasks - step.nodes + 1)
    return min(step.memory_bytes, max(tasks, 1) * step.largest_task_bytes or step.memory_bytes)


def _side_by_side(steps: list[Step], job: Usage) -> int:
    """Walk through the starts and ends. A step on several nodes counts on every node."""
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
