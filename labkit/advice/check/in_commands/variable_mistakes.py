"""Find the variables that will be empty in the job, or will not hold what was meant."""

import difflib
import functools
import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note, warning
from labkit.advice.check.grant import Grant
from labkit.advice.check.in_commands.real_work import Work, changed_by, names_from
from labkit.bash import Command
from labkit.model.script import Script

_SLURM = """
    JOB_ID JOBID JOB_NAME JOB_NODELIST NODELIST SUBMIT_DIR ARRAY_TASK_ID ARRAY_JOB_ID CPUS_PER_TASK
    CPUS_ON_NODE NTASKS NPROCS NNODES JOB_NUM_NODES NTASKS_PER_NODE PROCID LOCALID
"""
_OFTEN_TYPED = [f"SLURM_{name}" for name in _SLURM.split()]
_OFTEN_TYPED += ["PBS_O_WORKDIR", "PBS_JOBID", "PBS_JOBNAME", "PBS_NODEFILE", "PBS_ARRAY_INDEX"]
# Real variables that are easily taken for a misspelling of one of those.
_ALSO_REAL = re.compile(
    r"SLURM_(JOB_(UID|GID|SLUID)|ARRAY_TASK_(MIN|MAX|STEP|COUNT)|GPUS_(PER_TASK|ON_NODE|PER_NODE)"
    r"|TRES_PER_TASK|TASKS_PER_NODE|NTASKS_PER_(CORE|GPU|TRES|SOCKET)|(STEP|HET_JOB)_\w+)"
    r"|PBS_(JOBDIR|GPUFILE|ARRAY_?ID)"
)
# Names that people write from memory, too unlike the real ones for a spelling check.
_MEANT = dict.fromkeys(
    ["SLURM_ARRAY_ID", "SLURM_TASK_ID", "SLURM_ARRAY_INDEX"], "SLURM_ARRAY_TASK_ID"
)
_MEANT |= {"SLURM_NUM_NODES": "SLURM_JOB_NUM_NODES", "SLURM_WORKDIR": "SLURM_SUBMIT_DIR"}
_OF_ONE_TASK = ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID")
_COPIES_ONE = re.compile(rf"^[^']*(?<!\\)\$\{{?({'|'.join(_OF_ONE_TASK)})")
# A name with no capitals is by custom the script's own, and does not come from the environment.
_OWN_NAME = re.compile(r"[a-z][a-z0-9_]*(?<!root)(?<!_proxy)")
_MOST_NAMES = 200  # for which a spelling is looked up


def variable_mistakes(
    script: Script, commands: list[Command], work: list[Work], grant: Grant
) -> Iterator[Finding]:
    """Find variables that the request leaves unset, misspelt ones, and an unused array index."""
    users = _users_of_unhandled(commands)
    used = {use.name for command in commands for use in command.variables}
    unused = {_outline(n): n for c in commands if not c.program for n in sorted(c.assigned - used)}
    reads_others = any(
        c.program in ("source", ".", "eval") and "activate" not in c.text for c in commands
    )
    for place, (name, command) in enumerate(users.items()):
        kind = note if command.only_prints else warning
        if name in grant.unset:
            message, fix = f"${name} is empty in this job.", grant.unset[name]
        elif place < _MOST_NAMES and (meant := _misspelt(name)):
            message, fix = f"There is no ${name}, so it is empty.", f"Write ${meant}."
        elif len(name) > 3 and (meant := unused.get(_outline(name))):
            message, fix = f"The script sets {meant}, but never {name}.", f"Write ${meant}."
        elif _OWN_NAME.fullmatch(name) and not reads_others:
            kind, message = note, f"The script never sets ${name}, so it may be empty."
            fix = f"Add a line {name}=VALUE, unless you export it before you submit."
        else:
            continue
        yield kind(command.line, "unset-variable", message, fix)
    yield from _unused_index(script, commands, work, grant)
    yield from _expanded_too_early(commands, work, grant)


def _users_of_unhandled(commands: list[Command]) -> dict[str, Command]:
    """For each variable that the script neither sets nor tests, the first command that needs it.

    A command that only prints it counts only if there is no other.
    """
    handled = {use.name for command in commands for use in command.variables if use.is_tested}
    handled |= {name for command in commands for name in changed_by(command)}
    users: dict[str, Command] = {}
    for command in sorted(commands, key=lambda command: command.only_prints):
        for use in command.variables:
            if use.is_needed and use.name not in handled:
                users.setdefault(use.name, command)
    return users


def _outline(name: str) -> str:
    """A variable's name without the _ and the capitals, which are what people get wrong."""
    return name.upper().replace("_", "")


@functools.lru_cache(_MOST_NAMES)
def _misspelt(name: str) -> str | None:
    if name in _OFTEN_TYPED or _ALSO_REAL.fullmatch(name) or not re.match("(?i)SL|PBS", name):
        return None
    close = difflib.get_close_matches(name[:40].upper(), _OFTEN_TYPED, n=1, cutoff=0.89)
    return _MEANT.get(name) or next(iter(close), None)


def _unused_index(
    script: Script, commands: list[Command], work: list[Work], grant: Grant
) -> Iterator[Finding]:
    index = grant.wording.index
    if not all(each.is_chore for each in work):  # then a line that only logs it is no use of it
        commands = [command for command in commands if not command.only_logs]
    texts = (text for command in commands for text in (command.text, *command.here_documents))
    if script.request.array and not any(re.search("ARRAY_?(TASK_?)?I", text) for text in texts):
        message = "The script never uses its index, so each task may do the same work."
        fix = f"Pass ${index} to the program, unless the program reads it."
        yield note(script.line_of("array"), "array-index-unused", message, fix)


def _expanded_too_early(
    commands: list[Command], work: list[Work], grant: Grant
) -> Iterator[Finding]:
    ranks = {*_OF_ONE_TASK, *names_from(_COPIES_ONE, commands)}
    for each in (each for each in work if each.program == "srun" and grant.tasks > 1):
        if early := [
            u.name for u in each.command.variables if u.name in ranks and not u.is_for_later
        ]:
            message = f"The script fills in ${early[0]} before srun starts, so every task is told "
            message += "that it is number 0."
            fix = "Let each task fill its number in, as in: srun bash -c './program $SLURM_PROCID'"
            yield warning(each.command.line, "expanded-too-early", message, fix)
