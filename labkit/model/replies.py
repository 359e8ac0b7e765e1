"""What a scheduler says about its settings and about one job, in the same form for each."""

from dataclasses import dataclass

from labkit.model.records import Status, Usage


@dataclass(frozen=True)
class Accepted:
    """A job that the scheduler has just taken."""

    id: str
    log_patterns: list[str]  # shell patterns for the logs that it will write


@dataclass(frozen=True)
class Accounting:
    """The accounting records of some jobs. Both lists have an entry for each task of an array."""

    statuses: list[Status]
    usages: list[Usage]


@dataclass(frozen=True)
class JobDetails:
    """The scheduler's full record of one job. What it does not say stays empty."""

    own_id: str = ""  # each task of a Slurm array also has a plain number
    exit_code: str = ""  # written as code:signal
    worst_exit_code: int | None = None  # over an array's tasks, as a shell would give it
    run_seconds: float = 0
    memory_bytes: int | None = None  # requested, over all of its nodes
    log_patterns: tuple[str, ...] = ()
    log_while_running: str = ""  # a file that must exist once the job has started
    evidence: tuple[str, ...] = ()  # lines of the record, for the rules of `explain` to search
    causes: tuple[tuple[str, str], ...] = ()  # a rule's code, and the sign of it in the record


@dataclass(frozen=True)
class Settings:
    """The parts of a scheduler's configuration that labkit's advice depends on."""

    longest_array: int
    sample_seconds: int | None  # how often it measures a job's memory, or None if it never does
    # For a scheduler that does not say how often, these sentences go in a report instead.
    why_unmeasured: str = ""
    remark_on_peaks: str = ""
    remark_on_several_nodes: str = ""
