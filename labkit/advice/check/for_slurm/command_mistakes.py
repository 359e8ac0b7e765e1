"""Commands that will not do, inside a batch job, what their writer meant."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note, warning
from labkit.bash import Command
from labkit.model.script import Script
from labkit.text import DASHES, QUOTES, SPACES, quoted

_SET_UP = {"", "set", "export", "unset", "ulimit", "cd", "module", "ml", "exit"}

# A variable, the options of which one must be given for Slurm to set it, and the fix.
_VARIABLES = {
    "SLURM_CPUS_PER_TASK": ({"cpus-per-task"}, "Add #SBATCH --cpus-per-task=N."),
    "SLURM_ARRAY_TASK_ID": ({"array"}, "Add a line such as #SBATCH --array=0-9."),
    "PBS_O_WORKDIR": (set(), "Remove it: a Slurm job starts where it was submitted."),
    "PBS_JOBID": (set(), "Use $SLURM_JOB_ID."),
    "PBS_ARRAY_INDEX": (set(), "Use $SLURM_ARRAY_TASK_ID."),
    "PBS_NODEFILE": (set(), "Start the program with srun, which knows the nodes."),
}


def command_traps(script: Script, commands: list[Command], shebang: str) -> Iterator[Finding]:
    for trap in (_nothing_to_do, _unset_variables, _gpus):
        yield from trap(script, commands)
    yield from traps_anywhere(commands)
    if not re.search(r"\s(-\w*[li]\w*|--login)\b", shebang):  # those read the start-up files
        yield from _conda(commands)


def traps_anywhere(commands: list[Command]) -> Iterator[Finding]:
    """Those that are the same under every scheduler."""
    yield from _single_commands(commands)
    yield from _unwaited(commands)


def _activates(command: Command) -> bool:
    return command.program in ("conda", "mamba", "micromamba") and "activate" in command.arguments


def _nothing_to_do(script: Script, commands: list[Command]) -> Iterator[Finding]:
    def only_sets_up(command: Command) -> bool:
        sources = command.program in ("source", ".") and re.search(
            "activate|rc$|conda.sh", command.text
        )
        plain = command.program in _SET_UP or sources or _activates(command)
        return bool(plain) and not re.search(r"\$\(|`", command.text)

    if all(map(only_sets_up, commands)):
        message = "The script runs no program, so the job ends at once with nothing done."
        line = commands[-1].line if commands else 1
        yield warning(line, "nothing-to-do", message, "Add its command below the directives.")


def _unset_variables(script: Script, commands: list[Command]) -> Iterator[Finding]:
    text = "\n".join(word for command in commands for word in command.words)
    for name, (options, fix) in _VARIABLES.items():
        # A script that sets or tests the variable, or gives it a default, knows it may be unset.
        careful = re.search(rf'{name}:?[-=?+]|-[nzv]\n"?\$?\{{?{name}', text)
        if name in text and not careful and not options & script.options.keys():
            use = re.compile(rf"\$\{{?{name}\b")
            users = (c for c in commands if any(use.search(w) for w in c.words if w[0] != "'"))
            if command := next(users, None):
                kind = note if command.only_prints else warning
                yield kind(command.line, "unset-variable", f"${name} is empty in this job.", fix)
    if script.request.array and "SLURM_ARRAY_TASK_ID" not in text:
        message = "The script never uses its index, so each task may do the same work."
        fix = "Pass $SLURM_ARRAY_TASK_ID to the program, unless the program reads it."
        yield note(script.line_of("array"), "array-index-unused", message, fix)


def wants_gpu(script: Script) -> bool:
    """--exclusive brings a node's GPUs with it."""
    other_ways = script.options.keys() & {"exclusive", "gpus-per-socket", "tres-per-task"}
    named = re.search("mps|mig", script.options.get("gres", ""))
    return bool(script.request.gpus or script.request.shards or other_ways or named)


def _gpus(script: Script, commands: list[Command]) -> Iterator[Finding]:
    for command in commands:
        if any(re.match(r"""CUDA_VISIBLE_DEVICES=['"]?[0-9]""", word) for word in command.words):
            message = "Slurm sets CUDA_VISIBLE_DEVICES to your GPUs. This may name someone else's."
            # With several GPUs, a script may be sharing them out among its programs.
            kind = note if script.request.gpus > 1 else warning
            yield kind(command.line, "gpu-chosen-by-hand", message, "Leave it to Slurm.")
        needs_one = re.search(r" --nv\b| --device[= ]cuda", command.text)
        if (command.program == "nvidia-smi" or needs_one) and not wants_gpu(script):
            message = "This command will find no GPU: the job asks for none."
            yield warning(command.line, "no-gpu-requested", message, "Add #SBATCH --gres=gpu:1.")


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
    """A helper that runs beside the main program is fine. Work that ends the script is not."""
    for command in reversed(commands):
        if command.in_background:
            message = "The job ends with its script, and kills what & left running."
            yield warning(command.line, "no-wait", message, "Add a last line: wait")
        if command.in_background or command.program not in ("done", "fi", "}", "echo", "date"):
            return


def _conda(commands: list[Command]) -> Iterator[Finding]:
    for command in commands:
        loads_conda = command.program in ("module", "ml") and re.search(
            "(?i)conda|mamba|forge", " ".join(command.arguments)
        )
        if loads_conda or command.program in ("source", ".", "eval"):
            return
        if _activates(command):
            tool = command.program
            hook = "conda shell.bash hook" if tool == "conda" else f"{tool} shell hook -s bash"
            message = f"A batch job's shell is not set up for `{tool} activate`, so it fails."
            fix = f'Put this line before it: `eval "$({hook})"`'
            yield warning(command.line, "conda-not-initialised", message, fix)
