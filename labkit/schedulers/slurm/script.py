"""Read a batch script the way sbatch does: what it asks for, and what it runs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from labkit import units
from labkit.errors import BadInput
from labkit.schedulers.slurm.gres import count_gres
from labkit.schedulers.slurm.options import Option, Problem, read_options

LARGEST_SCRIPT = 4 * units.MIB  # Slurm's own default, max_script_size
MOST_DIRECTIVE_WORDS = 2000

T = TypeVar("T")

# One piece of a directive: a quoted run, an escaped character, a plain run, or spaces.
_PIECE = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1|\\(.?)|([^\s"'\\#]+)|(\s+)""", re.ASCII)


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
    request: Request
    options: dict[str, str]  # by long name; the last value wins
    commands: tuple[str, ...]  # the lines that are neither blank nor comments
    ignored_lines: tuple[int, ...]  # lines that look like directives, but that sbatch passes over
    problems: tuple[Problem, ...]


def parse_script(text: str) -> Script:
    """Mistakes in the script do not raise: they are listed in `problems`."""
    if len(text) > LARGEST_SCRIPT:
        raise BadInput("This script is over 4 MiB, which Slurm refuses. Keep data in other files.")
    problems = list(_file_problems(text))
    lines = text.removeprefix("\ufeff").split("\n")
    words, commands, ignored = _sort_lines(lines, problems)
    if len(words) > MOST_DIRECTIVE_WORDS:
        raise BadInput(f"This script has over {MOST_DIRECTIVE_WORDS} #SBATCH options. Remove some.")
    options, option_problems = read_options(words)
    problems += option_problems
    request = _read_request(options, problems)
    return Script(
        request=request,
        options={option.name: option.value for option in options},
        commands=tuple(commands),
        ignored_lines=tuple(ignored),
        problems=tuple(sorted(problems, key=lambda problem: problem.line)),
    )


def _file_problems(text: str) -> Iterator[Problem]:
    if "\0" in text:
        yield Problem(1, "This is not plain text; it may be UTF-16. Save it again as UTF-8.")
    elif text.startswith("\ufeff"):
        yield Problem(1, "The file starts with a byte-order mark. Save it as UTF-8 without BOM.")
    elif not text.startswith("#!"):
        yield Problem(1, "The very first line must be #!/bin/bash, with nothing before it.")
    if "\r\n" in text:
        line = text.count("\n", 0, text.index("\r\n")) + 1
        yield Problem(line, "The lines end the Windows way (CRLF). Save the file with LF endings.")


def _sort_lines(
    lines: list[str], problems: list[Problem]
) -> tuple[list[tuple[int, str]], list[str], list[int]]:
    """Separate the words of the directives, the commands, and the directives that do not count."""
    words: list[tuple[int, str]] = []
    commands: list[str] = []
    ignored: list[int] = []
    for number, line in enumerate(lines, start=1):
        if line.startswith("#SBATCH") and not commands:
            try:
                words += [(number, word) for word in _split(line.removeprefix("#SBATCH"))]
            except ValueError as error:
                problems.append(Problem(number, str(error)))
        elif re.match(r"(?i)\s*#\s*SBATCH\s+-", line):
            ignored.append(number)
        elif line.strip() and not line.lstrip().startswith("#"):
            commands.append(line.strip())
    return words, commands, ignored


def _split(directive: str) -> list[str]:
    """Like a shell, except that nothing is expanded and # starts a comment even inside a word."""
    words: list[list[str]] = [[]]
    position = 0
    while piece := _PIECE.match(directive, position):
        position = piece.end()
        if piece[5]:
            words.append([])
        else:
            words[-1].append(piece[4] or piece[3] or re.sub(r"\\(.)", r"\1", piece[2] or ""))
    if directive[position:].startswith(("'", '"')):
        raise ValueError("A quote is opened and never closed. Close it, or remove it.")
    return [word for pieces in words if (word := "".join(pieces))]


def _read_request(options: list[Option], problems: list[Problem]) -> Request:
    def value(name: str, convert: Callable[[str], T]) -> T | None:
        result = None
        for option in (option for option in options if option.name == name):
            try:
                result = convert(option.value)
            except ValueError as error:
                problems.append(Problem(option.line, f"--{name}: {error}"))
        return result

    memory = {o.name: o.line for o in options if o.name in ("mem", "mem-per-cpu", "mem-per-gpu")}
    if len(memory) > 1:
        both = " and --".join(memory)
        problems.append(Problem(max(memory.values()), f"--{both} cannot go together. Keep one."))

    nodes = value("nodes", lambda text: _positive(text.partition("-")[0]))  # 2-4 is at least 2
    per_node = value("ntasks-per-node", _positive)
    gres = value("gres", str) or ""
    gpu_count = value("gpus-per-node", str) or value("gpus", str) or value("gpus-per-task", str)
    return Request(
        name=value("job-name", str),
        partition=value("partition", str),
        nodes=nodes,
        tasks=value("ntasks", _positive) or (per_node and per_node * (nodes or 1)),
        cpus_per_task=value("cpus-per-task", _positive) or 1,
        memory_bytes=value("mem", units.parse_memory),
        memory_per_cpu_bytes=value("mem-per-cpu", units.parse_memory),
        gpus=count_gres(f"gpu:{gpu_count}" if gpu_count else gres, "gpu"),
        shards=count_gres(gres, "shard"),
        time_seconds=value("time", units.parse_time),
        array=value("array", str),
    )


def _positive(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or int(text) == 0:
        raise ValueError(f"{text!r} is not a count. Write a whole number, 1 or more.")
    return int(text)
