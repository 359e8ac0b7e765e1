"""What was seen while a script ran. A check reads these, and nothing else."""

from dataclasses import dataclass, field

from labkit.exercises.shell.allocation import Allocation


@dataclass
class Step:
    """One call of a launcher, such as `srun`."""

    launcher: str
    command: list[str]  # the program that it starts, and that program's arguments
    options: dict[str, str]  # srun's, by long name
    nodes: list[str]  # the node of each task
    job: Allocation | None  # on the login node, srun makes a job for itself
    cpus: int = 0  # what the step holds on one node, which no other step can then have
    memory_bytes: int = 0
    gpus: int = 0  # how many it sees on one node. A shard counts as one.


@dataclass
class Start:
    """One start of a program of the exercise. Times are seconds since the job began."""

    program: str
    arguments: list[str]
    environment: dict[str, str]
    folder: str
    node: str
    step: Step | None  # None if the script started it with no launcher
    python: str  # the path of the Python that ran it, if one did
    began: float
    ended: float | None = None  # None if it was killed, or still ran when the script ended
    warned: float | None = None  # when it got the signal USR1
    exit_code: int | None = None


@dataclass
class ScriptRun:
    """All that happened in one run of a script. For an array, that is in all of its tasks."""

    starts: list[Start] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)  # each call of a stand-in, as words
    exit_code: int = 0
    timed_out: bool = False
    output: str = ""
    errors: str = ""  # what it printed on standard error
    files: dict[str, str] = field(default_factory=dict)  # at the end: each path, and how it begins
    folders: set[str] = field(default_factory=set)

    def last_errors(self) -> str:
        """A sentence that quotes the last error messages, for the end of a `Mistake`."""
        lines = [
            line[:200].replace("`", "'").rstrip(".")
            for line in self.errors.splitlines()
            if line.strip()
        ]
        quoted = " and ".join(f"`{line}`" for line in list(dict.fromkeys(lines))[-2:])
        return f" It printed {quoted}." if quoted else ""
