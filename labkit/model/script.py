"""A batch script as it has been read, whichever scheduler it is for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    line: int
    name: str  # always the full, long name
    value: str


@dataclass(frozen=True)
class Problem:
    """A reason for which sbatch would refuse a script."""

    line: int
    code: str
    what: str
    fix: str

    @property
    def message(self) -> str:
        return f"{self.what} {self.fix}"

    def __str__(self) -> str:
        return f"Line {self.line}: {self.message}"


@dataclass(frozen=True)
class Request:
    """The resources that Slurm would record. None means that the script does not say."""

    name: str | None
    partition: str | None
    nodes: int | None
    tasks: int | None
    cpus_per_task: int
    memory_bytes: int | None  # --mem, on each node
    memory_per_cpu_bytes: int | None
    gpus: int
    shards: int
    time_seconds: int | None
    array: str | None


@dataclass(frozen=True)
class Script:
    """Of a heterogeneous job, `request`, `options` and `directives` are the first component's."""

    request: Request
    options: dict[str, str]  # by long name; the last value wins
    commands: tuple[str, ...]  # the lines that are neither blank nor comments
    ignored_lines: tuple[int, ...]  # lines that look like directives, but that sbatch passes over
    problems: tuple[Problem, ...]
    directives: tuple[Option, ...]  # in the order in which sbatch applies them
    heterogeneous: bool

    def line_of(self, *names: str) -> int:
        """The line that sets the first of these options that is set, or else 1."""
        lines = {option.name: option.line for option in self.directives}
        return next((lines[name] for name in names if name in lines), 1)
