"""Find the commands that will not do what their writer meant inside a Slurm job."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note, warning
from labkit.bash import Command
from labkit.model.script import Script

# Programs that only prepare for the work. The empty name stands for a plain assignment.
_SET_UP = {"", "set", "export", "unset", "ulimit", "cd", "module", "ml", "exit"}

# For each variable: the options that make Slurm set it, and the fix for when it is unset.
_VARIABLES = {
    "SLURM_CPUS_PER_TASK": ({"cpus-per-task"}, "Add #SBATCH --cpus-per-task=N."),
    "SLURM_ARRAY_TASK_ID": ({"array"}, "Add a line such as #SBATCH --array=0-9."),
    "PBS_O_WORKDIR": (set(), "Remove it: a Slurm job starts where it was submitted."),
    "PBS_JOBID": (set(), "Use $SLURM_JOB_ID."),
    "PBS_ARRAY_INDEX": (set(), "Use $SLURM_ARRAY_TASK_ID."),
    "PBS_NODEFILE": (set(), "Start the program with srun, which knows the nodes."),
}


def command_mistakes(script: Script, commands: list[Command], shebang: str) -> Iterator[Finding]:
    """Find a script with no work, unset variables, misused GPUs, and conda that is not set up."""
    for rule in (_nothing_to_do, _unset_variables, _gpus):
        yield from rule(script, commands)
    # A login or interactive shell reads the user's start-up files, which may set conda up.
    if not re.search(r"\s(-\w*[li]\w*|--login)\b", shebang):
        yield from _conda(commands)


def _activates(command: Command) -> bool:
    return command.program in ("conda", "mamba", "micromamba") and "activate" in command.arguments


def _nothing_to_do(script: Script, commands: list[Command]) -> Iterator[Finding]:
    def only_sets_up(command: Command) -> bool:
        sources = command.program in ("source", ".") and re.search(
            "activate|rc$|conda.sh", command.text
        )
        return command.program in _SET_UP or bool(sources) or _activates(command)

    if all(map(only_sets_up, commands)):
        message = "The script runs no program, so the job ends at once with nothing done."
        line = commands[-1].line if commands else 1
        yield warning(line, "nothing-to-do", message, "Add its command below the directives.")


def _unset_variables(script: Script, commands: list[Command]) -> Iterator[Finding]:
    uses = [(command, variable) for command in commands for variable in command.variables]
    # A script that sets a variable, tests it or gives it a default knows that it may be unset.
    handled = {variable.name for _, variable in uses if variable.is_checked}
    handled |= {name for command in commands for name in command.assigned}
    for name, (options, fix) in _VARIABLES.items():
        if name not in handled and not options & script.options.keys():
            users = (c for c, use in uses if use.name == name and not use.in_single_quotes)
            if command := next(users, None):
                kind = note if command.only_prints else warning
                yield kind(command.line, "unset-variable", f"${name} is empty in this job.", fix)
    if script.request.array and not any("SLURM_ARRAY_TASK_ID" in c.text for c in commands):
        message = "The script never uses its index, so each task may do the same work."
        fix = "Pass $SLURM_ARRAY_TASK_ID to the program, unless the program reads it."
        yield note(script.line_of("array"), "array-index-unused", message, fix)


def wants_gpu(script: Script) -> bool:
    """Whether the script asks for a GPU in any way. --exclusive includes the node's GPUs."""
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
