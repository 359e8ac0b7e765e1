"""What a scheduler says about its settings and about one job, in the same form for each."""

from dataclasses import astuple, dataclass

from labkit.model.records import Status, Usage
from labkit.model.units import format_time
from labkit.text import counted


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
    failed_dependencies: tuple[str, ...] = ()  # the jobs that did not end as this one required
    partition: str = ""
    reservation: str = ""
    wants_gpu: bool = False
    command: str = ""  # the path of the script, and then its arguments


@dataclass(frozen=True)
class Settings:
    """The parts of a scheduler's configuration that labkit's advice depends on."""

    longest_array: int
    sample_seconds: int | None  # how often it measures a job's memory, or None if it never does
    peak_may_include_cache: bool = False  # Linux's copies of the files that a job read or wrote
    # For a scheduler that does not say how often, these sentences go in a report instead.
    why_unmeasured: str = ""
    remark_on_peaks: str = ""
    remark_on_several_nodes: str = ""


@dataclass(frozen=True)
class UserLimits:
    """What a site allows one user. None means that there is no limit, or none that it shows."""

    submitted_jobs: int | None = None  # waiting or running. Each task of an array counts.
    running_jobs: int | None = None
    time_seconds: int | None = None  # of one job

    def __and__(self, other: "UserLimits") -> "UserLimits":
        """The stricter of each pair of limits."""
        pairs = zip(astuple(self), astuple(other), strict=True)
        return UserLimits(
            *(min((n for n in pair if n is not None), default=None) for pair in pairs)
        )

    def __str__(self) -> str:
        parts = []
        if self.submitted_jobs is not None:
            parts.append(
                f"{counted(self.submitted_jobs, 'job')} in the queue, array tasks included"
            )
        if self.running_jobs is not None:
            parts.append(f"{counted(self.running_jobs, 'job')} running at once")
        if self.time_seconds:
            parts.append(f"{format_time(self.time_seconds)} for one job")
        return f"You may have {'; '.join(parts)}." if parts else "The site shows no limits for you."


@dataclass(frozen=True)
class Reservation:
    """Nodes that are kept for certain users for a time. The times are in UTC."""

    name: str
    start: str
    end: str
    nodes: str
    is_active: bool
    for_whom: str

    def __str__(self) -> str:
        start, end = (moment[:16].replace("T", " ") for moment in (self.start, self.end))
        return f"{self.name} holds {self.nodes} from {start} to {end} UTC"
