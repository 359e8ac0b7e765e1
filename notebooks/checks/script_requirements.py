"""Judge a batch script or a command by reading it. Nothing is submitted."""

import re
import shlex
from pathlib import PurePosixPath

from labkit import parse_script
from labkit.errors import BadInput
from labkit.exercises import Mistake
from labkit.model import units
from labkit.model.script import Request, Script


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Mistake(otherwise)


def read_script(text: str, command: str = "sbatch") -> Script:
    """The script, provided that sbatch would take it and would see all of its directives."""
    try:
        script = parse_script(text)
    except BadInput as error:
        raise Mistake(str(error)) from None
    lines = text.split("\n")
    if script.problems:
        problem = script.problems[0]
        place = f" `{lines[problem.line - 1]}`" if command == "sbatch" else " this"
        raise Mistake(f"{command} would refuse{place}. {problem.message}")
    if script.ignored_lines:
        raise Mistake(
            f"sbatch would silently ignore `{lines[script.ignored_lines[0] - 1]}`. A directive "
            "must begin its line with exactly `#SBATCH`, and must come before the first command."
        )
    require(
        re.fullmatch(r"#! ?(/bin/|/usr/bin/|/usr/bin/env )(ba)?sh( +-+\w+)* *", lines[0]),
        "The first line must be exactly `#!/bin/bash`. Check each `/`.",
    )
    return script


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\\n", " "), comments=True)
    except ValueError:
        raise Mistake("A quote is opened and never closed.") from None


def one_command(text: str) -> list[str]:
    """The words of an answer that must be a single command."""
    lines = [words for line in text.replace("\\\n", " ").split("\n") if (words := words_of(line))]
    require(len(lines) == 1, "Write one command, on one line.")
    return lines[0]


def launcher_of(script: Script, command: str) -> list[str]:
    """Find `python PROGRAM ARGUMENTS` in a script, and return the words in front of it."""
    program, *arguments = command.split()[1:]
    lines = re.split(r"\n|;|&&", "\n".join(script.commands).replace("\\\n", " "))
    for words in (words_of(line) for line in lines if program in line):
        names = [PurePosixPath(word).name for word in words]
        pythons = [n for n, name in enumerate(names) if re.fullmatch(r"python[0-9.]*", name)]
        if not pythons or program not in names or names[0] in ("echo", "printf"):
            continue
        require("sbatch" not in names, "`sbatch` submits the script. It does not belong inside it.")
        given = words[names.index(program) + 1 :][: len(arguments)]
        require(given == arguments, f"The program needs its arguments: `{command}`.")
        return names[: pythons[0]]
    raise Mistake(f"The script never runs the program. It needs `{command}`.")


def require_minutes(request: Request, minutes: int) -> None:
    require(request.time_seconds, "Give the job a time limit, with `--time`.")
    given = (request.time_seconds or 0) // units.MINUTE
    require(
        given == minutes,
        f"Slurm would allow {given} min, but the task says {minutes} minutes. Three numbers are "
        "hours:minutes:seconds. Two are minutes:seconds, and one is minutes.",
    )


def memory_on_a_node(request: Request, cpus_on_a_node: int) -> int:
    """`--mem` and `--mem-per-cpu` are equally right, when they come to the same."""
    return request.memory_bytes or (request.memory_per_cpu_bytes or 0) * cpus_on_a_node


def require_memory(request: Request, size: int, cpus_on_a_node: int) -> None:
    given = memory_on_a_node(request, cpus_on_a_node)
    require(given, "Say how much memory the job needs, with `--mem`.")
    require(
        given == size,
        f"You ask for {units.format_memory(given)} on each node, but the job needs "
        f"{units.format_memory(size)} there in all. `--mem` is for the whole node, `--mem-per-cpu` "
        "is multiplied by the CPUs, and a number with no unit means MiB.",
    )


def require_one_task(request: Request) -> None:
    require(
        (request.tasks or 1) == 1 and (request.nodes or 1) == 1,
        "This is one program, so it is one task on one node. `--ntasks` makes room for separate "
        "copies of a program; CPUs for one program are asked for with `--cpus-per-task`.",
    )
