"""Judge a batch script or a command by reading it. Nothing is submitted."""

import re
import shlex
from pathlib import PurePosixPath

from labkit import units
from labkit.errors import BadInput
from labkit.exercises.exercise import Mistake
from labkit.schedulers.slurm.script import Request, Script, parse_script


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Mistake(otherwise)


def read_script(text: str, command: str = "sbatch") -> Script:
    """The script, provided that sbatch would take it and would see all of its directives."""
    try:
        script = parse_script(text)
    except BadInput as error:
        raise Mistake(str(error)) from None
    if script.problems:
        problem = script.problems[0]
        cause = str(problem) if command == "sbatch" else problem.message
        raise Mistake(f"{command} would refuse this. {cause}")
    if script.ignored_lines:
        raise Mistake(
            f"sbatch would silently ignore line {script.ignored_lines[0]}. A directive must begin "
            "its line with exactly `#SBATCH`, and must come before the first command."
        )
    return script


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\\n", " "), comments=True)
    except ValueError:
        raise Mistake("A quote is opened and never closed.") from None


def command_that_runs(script: Script, program: str) -> list[str]:
    """The words of the command that runs a Python program."""
    lines = re.split(r"\n|;|&&", "\n".join(script.commands).replace("\\\n", " "))
    for line in lines:
        if program not in line:
            continue
        words = words_of(line)
        names = [PurePosixPath(word).name for word in words]
        has_python = any(re.fullmatch(r"python[0-9.]*", name) for name in names)
        if program in names and has_python and names[0] not in ("echo", "printf"):
            return words
    raise Mistake(f"The script never runs the program. It needs `python {program}`.")


def require_minutes(request: Request, minutes: int) -> None:
    require(request.time_seconds, "Give the job a time limit, with `--time`.")
    given = units.format_time(request.time_seconds or 0)
    require(
        request.time_seconds == minutes * units.MINUTE,
        f"Slurm reads your `--time` as {given} (hours:minutes:seconds), but the task says "
        f"{minutes} minutes. Note that `10:00` means ten minutes, not ten hours.",
    )


def require_memory(request: Request, size: int, cpus_on_a_node: int) -> None:
    """`--mem` and `--mem-per-cpu` are equally right, when they come to the same."""
    given = request.memory_bytes or (request.memory_per_cpu_bytes or 0) * cpus_on_a_node
    require(given, "Say how much memory the job needs, with `--mem`.")
    require(
        given == size,
        f"You ask for {units.format_memory(given)} on each node, but the task says "
        f"{units.format_memory(size)}. A number with no unit means MiB, and `--mem-per-cpu` is "
        "multiplied by the CPUs.",
    )


def require_one_task(request: Request) -> None:
    require(
        (request.tasks or 1) == 1 and (request.nodes or 1) == 1,
        "This is one program, so it is one task on one node. `--ntasks` makes room for separate "
        "copies of a program; CPUs for one program are asked for with `--cpus-per-task`.",
    )
