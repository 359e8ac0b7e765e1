"""What a scheduler reports: hardware, the state of a job, and what a job used."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from labkit.model.array_indices import index_ranges
from labkit.model.units import describe_memory, format_time

JOB_MIME_TYPE = "application/vnd.labkit.job+json"  # of a job's card, in a notebook's outputs

# LOST is labkit's own word, for a job that neither the scheduler nor its accounting knows.
ENDED_STATES = frozenset(
    {
        *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL"),
        *("PREEMPTED", "BOOT_FAIL", "DEADLINE", "REVOKED", "LOST"),
    }
)
FAILED_STATES = ENDED_STATES - {"COMPLETED", "REVOKED"}

PRIVATE = "private"  # the state of a node that the site does not show. Its figures are averages.


@dataclass(frozen=True)
class Node:
    """One computer of a cluster."""

    name: str
    cpus: int
    memory_bytes: int
    gpus: int
    shards: int
    state: str

    @property
    def in_service(self) -> bool:
        """Whether the node can run jobs, even if it is full or reserved at the moment."""
        working = ("idle", "mixed", "allocated", "completing", "planned", "reserved", PRIVATE)
        return self.state in working


@dataclass(frozen=True)
class NodeLoad:
    """What a node could give to a new job now."""

    node: Node
    partition: str  # as sinfo names it, with * on the default one
    free_cpus: int
    free_memory_bytes: int
    free_gpus: int
    free_shards: int


@dataclass(frozen=True)
class Partition:
    """A group of nodes with limits of its own. PBS calls it a queue."""

    name: str
    is_default: bool
    nodes: tuple[Node, ...]
    max_nodes: int
    max_time_seconds: int | None  # None: no limit
    max_gpus: int | None = None  # in one job, where a PBS queue limits them

    @property
    def is_private(self) -> bool:
        """Whether only the average of its nodes is known, so that some may well be larger."""
        return any(node.state == PRIVATE for node in self.nodes)


@dataclass(frozen=True)
class Hardware:
    """A cluster's partitions, and through them its nodes."""

    partitions: tuple[Partition, ...]

    @property
    def nodes(self) -> list[Node]:
        """Each node once, although it may be in several partitions."""
        return list({node.name: node for p in self.partitions for node in p.nodes}.values())

    def partition(self, name: str | None) -> Partition | None:
        """The partition of that name, or the default one for None."""
        return next(
            (p for p in self.partitions if (p.name == name if name else p.is_default)), None
        )


@dataclass(frozen=True)
class Status:
    """How one job, or one task of an array, is doing."""

    id: str
    name: str
    state: str
    reason: str = ""  # why it waits
    nodes: str = ""
    exit_code: int | None = None  # as a shell gives it: 128 + the signal for a killed job
    # The submit time, in UTC. Slurm reuses ids, and this tells one job from a later one.
    submitted: str = field(default="", compare=False, repr=False)

    @property
    def ended(self) -> bool:
        """Whether the job has ended, well or badly."""
        return self.state in ENDED_STATES


def job_number(job_id: str) -> int:
    """The number in a job id: 12 for each of 12, 12_3 and 12[3].server."""
    return int(re.split(r"\D", job_id)[0])


def parent_id(job_id: str) -> str:
    """The id of the job that a task is part of: 12 for 12_3 or 12+1, and 12[].pbs for 12[3].pbs."""
    return re.sub(r"^([0-9]+)\[[0-9]*\]", r"\1[]", re.sub(r"^([0-9]+)[_+].*", r"\1", job_id))


def tasks_in(job_id: str) -> int:
    """How many tasks an id stands for. Waiting tasks share a row: 12_[3-9%2] stands for seven."""
    indices = re.search(r"\[([0-9][0-9,:-]*)", job_id)
    return sum(map(len, index_ranges(indices[1]))) if indices else 1


def tasks_by_job(rows: Iterable[Status]) -> dict[str, list[Status]]:
    """Group a queue's rows by the job or the array to which each belongs."""
    jobs: dict[str, list[Status]] = {}
    for row in rows:
        jobs.setdefault(parent_id(row.id), []).append(row)
    return jobs


def combine(job_id: str, tasks: list[Status]) -> Status:
    """One status for all the tasks of an array. It has ended only when each of them has."""

    def interest(task: Status) -> tuple[bool, bool, bool]:
        return not task.ended, task.state == "RUNNING", task.state != "COMPLETED"

    last = max(task.submitted for task in tasks)
    return replace(max(tasks, key=interest), id=job_id, submitted=last)


@dataclass(frozen=True)
class Step:
    """One step of a job: the script itself, called "batch", or an srun. A missing figure is 0."""

    name: str
    state: str
    tasks: int
    cpus: int
    nodes: int
    node_list: str
    start: str
    end: str
    cpu_seconds: float
    allowed_bytes: int | None
    largest_task_bytes: int
    memory_bytes: int  # over all of its tasks


@dataclass(frozen=True)
class Usage:
    """One job's accounting. What the scheduler did not measure is None, never 0."""

    id: str
    state: str
    cpus: int
    elapsed_seconds: float
    cpu_seconds: float | None
    requested_memory_bytes: int | None  # over all of its nodes
    peak_memory_bytes: int | None  # of its largest step, over all of that step's tasks
    own_id: str = ""  # each task of an array has a plain number too
    exit_code: str = ""  # as Slurm writes it: code:signal
    partition: str = ""
    nodes: int = 1
    time_limit_seconds: int | None = None
    steps: tuple[Step, ...] = ()
    select: str = ""  # the chunks of a PBS job

    def with_steps(self, steps: Iterable[Step]) -> "Usage":
        """A copy with these steps, and with the CPU time and the peak that follow from them."""
        steps = tuple(steps)
        # A job's own CPU time misses the children of a killed step, which the samples did see.
        cpu_seconds = max(self.cpu_seconds or 0, sum(step.cpu_seconds for step in steps))
        peak = max((step.memory_bytes for step in steps), default=0)
        return replace(
            self, steps=steps, cpu_seconds=cpu_seconds or None, peak_memory_bytes=peak or None
        )

    @property
    def cpu_efficiency(self) -> float | None:
        """The share of the time for which the job's CPUs were busy."""
        # Slurm counts elapsed time in whole seconds, which is too coarse for a very short job.
        if not (self.cpu_seconds and self.cpus) or self.elapsed_seconds < 3:
            return None
        return self.cpu_seconds / (self.elapsed_seconds * self.cpus)

    @property
    def memory_efficiency(self) -> float | None:
        """The job's peak memory as a share of what it requested."""
        if not (self.peak_memory_bytes and self.requested_memory_bytes):
            return None
        return self.peak_memory_bytes / self.requested_memory_bytes

    def __str__(self) -> str:
        def percent(fraction: float | None) -> str:
            return "unknown (too short to measure?)" if fraction is None else f"{fraction:.0%}"

        return (
            f"Job {self.id}: {self.state} after {format_time(round(self.elapsed_seconds))}\n"
            f"Memory requested:  {describe_memory(self.requested_memory_bytes)}\n"
            f"Memory at peak:    {describe_memory(self.peak_memory_bytes)}\n"
            f"Memory efficiency: {percent(self.memory_efficiency)}\n"
            f"CPUs:              {self.cpus}\n"
            f"CPU efficiency:    {percent(self.cpu_efficiency)}"
        )
