"""What labkit knows about a batch script after reading it, for either scheduler."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """One option in a directive, such as --time=5, with the number of its line."""

    line: int
    name: str  # always the full, long name
    value: str


@dataclass(frozen=True)
class Problem:
    """A reason why the scheduler would refuse a script, and its fix."""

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
    """The resources that a script asks for. None means that the script does not say."""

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
    """A batch script that has been read: its request, options, commands and problems.

    A heterogeneous job has several components, each with its own resources. For such a job,
    `request`, `options` and `directives` describe only the first component.
    """

    request: Request
    options: dict[str, str]  # by long name; the last value wins
    commands: tuple[str, ...]  # the lines that are neither blank nor comments
    ignored_lines: tuple[int, ...]  # lines that look like directives, but that sbatch ignores
    problems: tuple[Problem, ...]
    directives: tuple[Option, ...]  # in the order in which sbatch applies them
    heterogeneous: bool

    def line_of(self, *names: str) -> int:
        """The line that sets the first of these options that is set, or else 1."""
        lines = {option.name: option.line for option in self.directives}
        return next((lines[name] for name in names if name in lines), 1)
