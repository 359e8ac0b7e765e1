"""What a scheduler reports: hardware, the state of a job, and what a job used."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from labkit.model.array_indices import format_indices, index_ranges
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
    end: str = field(default="", compare=False, repr=False)  # in UTC, once the job has ended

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


def _ranges_in(job_id: str) -> list[range]:
    indices = re.match(r"[0-9]+(?:_\[|[_+\[])([0-9][0-9,:-]*)", job_id)
    return index_ranges(indices[1]) if indices else []


def tasks_in(job_id: str) -> int:
    """How many tasks an id stands for. Waiting tasks share a row: 12_[3-9%2] stands for seven."""
    return sum(map(len, _ranges_in(job_id))) or 1


def indices_in(job_id: str) -> set[int]:
    """The tasks that an id names: {3} for 12_3, {3, 4} for 12_[3-4], and none for 12."""
    return {index for part in _ranges_in(job_id) for index in part}


def narrowed(row: Status, indices: set[int]) -> Status:
    """A row of an array, for only some of the tasks that share it."""
    if indices == indices_in(row.id):
        return row
    text = format_indices(indices)
    return replace(row, id=f"{job_number(row.id)}_{text if text.isdigit() else f'[{text}]'}")


def named_by(job_id: str, rows: Iterable[Status]) -> list[Status]:
    """The rows that an id means: those of a whole job, or only of the tasks that it names."""
    number, wanted = job_number(job_id), indices_in(job_id)
    rows = [row for row in rows if job_number(row.id) == number]
    if not wanted:
        return rows
    return [narrowed(row, both) for row in rows if (both := indices_in(row.id) & wanted)]


def tasks_by_job(rows: Iterable[Status]) -> dict[str, list[Status]]:
    """Group a queue's rows by the job or the array to which each belongs."""
    jobs: dict[str, list[Status]] = {}
    for row in rows:
        jobs.setdefault(parent_id(row.id), []).append(row)
    return jobs


def tasks_by_state(rows: Iterable["Status | Usage"]) -> dict[str, int]:
    """How many of an array's tasks are in each state."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[row.state] += tasks_in(row.id)
    return dict(sorted(counts.items()))


def state_and_place(job: Status) -> str:
    """A job's state, with its reason for waiting or its nodes, as in RUNNING on cpu1."""
    reason = f" ({job.reason})" if job.state == "PENDING" and job.reason else ""
    return job.state + reason + (f" on {job.nodes}" if job.nodes else "")


def gravity(task: Status) -> int:
    """How bad a task's end is. A failure says more than a cancellation, which often follows it."""
    return {"COMPLETED": 0, "LOST": 1, "REVOKED": 1, "CANCELLED": 2}.get(task.state, 3)


def combine(job_id: str, tasks: list[Status]) -> Status:
    """One status for all the tasks of an array. It has ended only when each of them has."""

    def interest(task: Status) -> tuple[bool, bool, int, int]:
        return not task.ended, task.state == "RUNNING", gravity(task), task.exit_code or 0

    return replace(
        max(tasks, key=interest),
        id=job_id,
        submitted=max(task.submitted for task in tasks),
        end=max(task.end for task in tasks),
    )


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
