"""What a scheduler reports: hardware, the state of a job, and what a job used."""

from dataclasses import dataclass

from labkit.units import describe_memory, format_time

# LOST is labkit's own word, for a job that neither the scheduler nor its accounting knows.
ENDED_STATES = frozenset(
    {
        *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL"),
        *("PREEMPTED", "BOOT_FAIL", "DEADLINE", "REVOKED", "LOST"),
    }
)


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int
    memory_bytes: int
    gpus: int
    shards: int
    state: str


@dataclass(frozen=True)
class Partition:
    name: str
    is_default: bool
    nodes: tuple[Node, ...]
    max_nodes: int
    max_time_seconds: int | None  # None: no limit


@dataclass(frozen=True)
class Hardware:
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
    id: str
    name: str
    state: str
    reason: str = ""  # why it waits
    nodes: str = ""
    exit_code: int | None = None  # as a shell gives it: 128 + the signal for a killed job

    @property
    def ended(self) -> bool:
        return self.state in ENDED_STATES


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

    @property
    def cpu_efficiency(self) -> float | None:
        # Slurm counts elapsed time in whole seconds, which is too coarse for a very short job.
        if not (self.cpu_seconds and self.cpus) or self.elapsed_seconds < 3:
            return None
        return self.cpu_seconds / (self.elapsed_seconds * self.cpus)

    @property
    def memory_efficiency(self) -> float | None:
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
