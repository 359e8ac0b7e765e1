"""Slips of the keyboard that bash takes without complaint, and reads in another way."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, warning
from labkit.bash import Command

_OFTEN_TYPED = [
    *("SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NAME", "SLURM_JOB_NODELIST", "SLURM_SUBMIT_DIR"),
    *("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_JOB_ID", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"),
    *("SLURM_NTASKS", "SLURM_NNODES", "SLURM_PROCID"),
]


def shell_slips(commands: list[Command]) -> Iterator[Finding]:
    assigned = {word.partition("=")[0] for c in commands for word in c.words if "=" in word}
    for command in commands:
        yield from _spaces(command)
        yield from _python(command)
        yield from _variables(command, assigned)


def _spaces(command: Command) -> Iterator[Finding]:
    words = command.arguments if command.program == "export" else command.words
    if words[1:2] == ["="] and words[0].isidentifier() and _may_be_a_command(command):
        message = f"With spaces around =, bash does not set {words[0]}."
        yield warning(command.line, "spaced-assignment", message, f"Write {words[0]}=VALUE.")
    if re.fullmatch(r"\\[ \t]", command.words[-1]):
        message = "A space follows a \\ at a line's end, so the command stops there."
        yield warning(command.line, "space-after-backslash", message, "Delete that space.")


def _may_be_a_command(command: Command) -> bool:
    """Arithmetic, a part of [[ a && b = c ]] and a text to print rightly have spaces around =."""
    return not (command.in_brackets or "]]" in command.words or command.program == "echo")


def _python(command: Command) -> Iterator[Finding]:
    if re.fullmatch(r"import \w+(\.\w+)* as \w+|import \w+|from \S+ import .*", command.text):
        message = "This line is Python, but the script is run by the shell."
        fix = "Keep the code in a file such as pi.py, and write `python pi.py` here."
        yield warning(command.line, "python-run-by-shell", message, fix)


def _outline(name: str) -> str:
    """What is left without the characters that people drop or add."""
    return re.sub("[S_]", "", name.upper())


_OUTLINES = {name: _outline(name) for name in _OFTEN_TYPED}


def _variables(command: Command, assigned: set[str]) -> Iterator[Finding]:
    for name in re.findall(r"\$\{?(SLURM\w{1,40})", command.text):
        typed = _outline(name)
        meant = [known for known, outline in _OUTLINES.items() if outline == typed]
        if meant and name not in meant and name not in assigned:
            message = f"Slurm sets no ${name}, so it is empty."
            yield warning(command.line, "unset-variable", message, f"Write ${meant[0]}.")
