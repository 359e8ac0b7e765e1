"""Run every check of a script's commands."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from labkit.advice.check.findings import Finding, errors_in, warning
from labkit.advice.check.grant import Grant
from labkit.advice.check.in_commands.bash_mistakes import bash_mistakes, bash_under_sh
from labkit.advice.check.in_commands.job_mistakes import job_mistakes
from labkit.advice.check.in_commands.launch_mistakes import launch_mistakes
from labkit.advice.check.in_commands.launches import Step, mpirun_step
from labkit.advice.check.in_commands.real_work import Work, work_in
from labkit.advice.check.in_commands.variable_mistakes import variable_mistakes
from labkit.advice.check.placeholders import placeholders_in_commands
from labkit.bash import Command
from labkit.model.script import Script
from labkit.schedulers.choice import scheduler_named
from labkit.text import quoted

_NEARLY_BASH = re.compile(r"/(bin|usr/|user/bin/|bin\.)?bash|/bin/(bash/|bsh|bahs|bach|Bash)")
_SUBMITTERS = {"sbatch": "slurm", "qsub": "pbs"}


def shell_of(shebang: str) -> str | None:
    """The shell that a first line names, if it is one whose commands labkit can read."""
    found = re.search(r"\b(ba|z|k|da)?sh\b", shebang)
    return found[0] if found else None


def only_submits(script: Script, commands: list[Command]) -> bool:
    """Whether this is no job, but a script that is run in a terminal to submit jobs."""
    return not script.directives and any(command.program in _SUBMITTERS for command in commands)


def interpreter_mistakes(shebang: str) -> Iterator[Finding]:
    """Find a first line with which the node cannot start the script."""
    program, *rest = re.split("[ \t]+", shebang[2:].strip(" \t"))
    if not program.startswith("/") or not program.isascii() or _NEARLY_BASH.fullmatch(program):
        message = f"The job is taken, but the node has no program {quoted(program)} to run it with."
    elif (shell_of(shebang) and rest[1:] and not rest[0].startswith("-S")) or rest[:1] == ["#"]:
        message = f"Linux hands {quoted(' '.join(rest))} to {program} as one word, and that fails."
    elif shell_of(program) and rest and not rest[0].startswith(("-", "+")):
        message = f"{program} takes {quoted(rest[0])} for the script to run, and fails."
    else:
        return
    yield warning(1, "bad-interpreter", message, "Make the first line #!/bin/bash.")


def command_mistakes(
    script: Script,
    commands: list[Command],
    shebang: str,
    grant: Grant,
    step_of: Callable[[Work, Grant], Step] = mpirun_step,
) -> Iterator[Finding]:
    """Every mistake in the commands. `step_of` reads the options of the scheduler's launchers."""
    commands = _up_to_exit(commands)
    if not script.heterogeneous and not only_submits(script, commands):
        work = work_in(commands, grant)
        yield from job_mistakes(commands, work, grant, shebang)
        yield from variable_mistakes(script, commands, work, grant)
        yield from launch_mistakes(commands, work, grant, step_of)
    yield from bash_mistakes(commands)
    yield from placeholders_in_commands(commands)
    if shell_of(shebang) in ("sh", "dash"):
        yield from bash_under_sh(commands)
    for command in commands:
        if command.program in _SUBMITTERS and command.here_documents:
            yield from _submitted_script(command)
            yield from _filled_in_before_submitting(command)


def _up_to_exit(commands: list[Command]) -> list[Command]:
    """Leave out what follows a plain `exit`. People keep notes and old commands there."""
    for place, command in enumerate(commands):
        if command.words[0] == "exit" and not (command.is_nested or command.is_substituted):
            return commands[: place + 1]
    return commands


def _submitted_script(command: Command) -> Iterator[Finding]:
    """Find why the script in `sbatch <<EOF` would be refused. A line with $ is not known yet."""
    text = command.here_documents[-1]
    lines = text.split("\n")
    for error in errors_in(scheduler_named(_SUBMITTERS[command.program]).parse_script(text)):
        if not re.search("[$`]", lines[error.line - 1]) and "--wrap" not in command.text:
            message = (
                f"{command.program} would refuse the script that it gets here. {error.message}"
            )
            line = command.here_document_line + error.line - 1
            yield replace(error, line=line, severity="warning", message=message)


def _filled_in_before_submitting(command: Command) -> Iterator[Finding]:
    if re.search(r"""<<-? ['"\\]""", command.text):  # a quoted delimiter keeps every $
        return
    for place, line in enumerate(command.here_documents[-1].split("\n")):
        if found := re.match(r"[^#]*?(?<!\\)\$\{?((SLURM|PBS)_\w{1,30})", line):
            message = f"${found[1]} is filled in now, before the new job exists."
            fix = f"Write \\${found[1]}, to leave it for that job."
            yield warning(command.here_document_line + place, "expanded-too-early", message, fix)
