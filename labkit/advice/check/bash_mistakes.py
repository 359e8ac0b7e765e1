"""Find the mistakes in a script's commands that are the same under every scheduler."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, warning
from labkit.bash import Command
from labkit.text import DASHES, QUOTES, SPACES, quoted

_OFTEN_TYPED = [
    *("SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NAME", "SLURM_JOB_NODELIST", "SLURM_SUBMIT_DIR"),
    *("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_JOB_ID", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"),
    *("SLURM_NTASKS", "SLURM_NNODES", "SLURM_PROCID"),
]


def bash_mistakes(commands: list[Command]) -> Iterator[Finding]:
    """Find commands that cannot work in a batch job, and typing mistakes that bash accepts."""
    yield from _single_commands(commands)
    yield from _unwaited(commands)
    assigned = {name for command in commands for name in command.assigned}
    for command in commands:
        yield from _spaces(command)
        yield from _python(command)
        yield from _misspelt_variables(command, assigned)


def _single_commands(commands: list[Command]) -> Iterator[Finding]:
    for command in commands:
        if re.fullmatch(r"\$?SBATCH", command.program):
            message = "Without its #, this is a command, and ends the directives."
            yield warning(command.line, "ignored-directive", message, "Start it with #SBATCH.")
        elif command.program == "sudo":
            message = "Nobody has root on a shared cluster, and a job cannot ask for a password."
            yield warning(command.line, "needs-root", message, "Install into your own folders.")
        elif command.program == "srun" and "--pty" in command.arguments:
            message = "--pty needs a terminal, and a batch job has none."
            yield warning(command.line, "needs-terminal", message, "Remove --pty.")
        elif not command.only_prints and (word := _pasted_word(command)):
            message = f"{quoted(word)} has a pasted dash, quote or space, which bash does not know."
            yield warning(command.line, "pasted-character", message, "Type it again by hand.")


def _pasted_word(command: Command) -> str | None:
    pasted = re.compile(rf"""[{DASHES}]|[^'"]*[{QUOTES}{SPACES}]""")
    return next((w for w in command.words if not w.isascii() and pasted.match(w)), None)


def _unwaited(commands: list[Command]) -> Iterator[Finding]:
    """Warn if the script ends just after starting work with &, because that work is then killed.

    A background command with other work after it is fine: it may be a monitor, for example.
    """
    for command in reversed([command for command in commands if not command.is_substituted]):
        if command.in_background:
            message = "The job ends with its script, and kills what & left running."
            yield warning(command.line, "no-wait", message, "Add a last line: wait")
        if command.in_background or command.program not in ("done", "fi", "}", "echo", "date"):
            return


def _spaces(command: Command) -> Iterator[Finding]:
    words = command.arguments if command.program == "export" else command.words
    if words[1:2] == ["="] and words[0].isidentifier() and command.program != "echo":
        message = f"With spaces around =, bash does not set {words[0]}."
        yield warning(command.line, "spaced-assignment", message, f"Write {words[0]}=VALUE.")
    if re.fullmatch(r"\\[ \t]", command.words[-1]):
        message = "A space follows a \\ at a line's end, so the command stops there."
        yield warning(command.line, "space-after-backslash", message, "Delete that space.")


def _python(command: Command) -> Iterator[Finding]:
    if re.fullmatch(r"import \w+(\.\w+)* as \w+|import \w+|from \S+ import .*", command.text):
        message = "This line is Python, but the script is run by the shell."
        fix = "Keep the code in a file such as pi.py, and write `python pi.py` here."
        yield warning(command.line, "python-run-by-shell", message, fix)


def _outline(name: str) -> str:
    """A variable's name without S and _, which are the characters that people drop or add."""
    return re.sub("[S_]", "", name.upper())


_OUTLINES = {name: _outline(name) for name in _OFTEN_TYPED}


def _misspelt_variables(command: Command, assigned: set[str]) -> Iterator[Finding]:
    for name in (use.name for use in command.variables if use.name.startswith("SLURM")):
        typed = _outline(name)
        meant = [known for known, outline in _OUTLINES.items() if outline == typed]
        if meant and name not in meant and name not in assigned:
            message = f"Slurm sets no ${name}, so it is empty."
            yield warning(command.line, "unset-variable", message, f"Write ${meant[0]}.")
