"""Check that the commands use the tasks and CPUs that the directives ask for."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note, warning
from labkit.bash import LAUNCHER, Command
from labkit.model.script import Script
from labkit.text import counted

# A launcher may be named in a variable or an argument and be run later, so any mention counts.
_NAMES_A_LAUNCHER = re.compile(rf"\b({LAUNCHER.pattern})\b")
# Signs that a script keeps several tasks' CPUs busy without a launcher, at least on one node.
_SHARES_WORK = re.compile(
    r"SLURM_(NTASKS|NPROCS|CPUS_ON_NODE|JOB_CPUS|JOB_NODELIST|NODELIST)|\b(parallel|xargs|ssh)\b"
)
# Programs that may call a launcher out of our sight: other scripts, and some applications.
_MAY_LAUNCH = re.compile(r"(ba)?sh|make|.*\.sh|\$.*|orca|molpro|abaqus|comsol|fluent|starccm\+")
_THREADS = re.compile(
    r"""(?:^| )(\w{1,30}_NUM_THREADS|--threads|--workers)[= ]['"]?([0-9]{1,9})(?=['" ]|$)"""
)
# With these options, a job can have more CPUs than its tasks times its CPUs for each task.
_MORE_CPUS = {"exclusive", "cpus-per-gpu", "mincpus", "overcommit", "ntasks-per-gpu"}


def launch_mistakes(script: Script, commands: list[Command]) -> Iterator[Finding]:
    """Find tasks that stay idle, and more threads or ranks than the job has room for."""
    texts = [c.text for c in commands if not c.only_prints]
    launched = any(map(_NAMES_A_LAUNCHER.search, texts))
    if not launched and not any(map(_SHARES_WORK.search, texts)):
        yield from _idle_tasks(script, commands)
    if not script.options.keys() & _MORE_CPUS:
        launches = [command for command in commands if LAUNCHER.fullmatch(command.program)]
        yield from _threads(script, commands, launches)
        yield from _launchers(script, commands, launches)
    if script.request.gpus and "gpus-per-task" not in script.options:
        yield from _gpu_ranks(script, commands)


def _tasks(script: Script) -> int:
    return script.request.tasks or script.request.nodes or 1


def _idle_tasks(script: Script, commands: list[Command]) -> Iterator[Finding]:
    tasks, nodes = _tasks(script), script.request.nodes or 1
    if tasks == 1 or (nodes == 1 and any(command.in_background for command in commands)):
        return
    kind = note if any(_MAY_LAUNCH.fullmatch(command.program) for command in commands) else warning
    count, unit = (nodes, "nodes") if nodes > 1 else (tasks, "tasks")
    message = f"Nothing spreads the work over the {count} {unit}. The script runs once, so "
    message += f"{count - 1} of them {'stays' if count == 2 else 'stay'} idle."
    fix = "For MPI, put srun before the program. For threads or a pool of processes, ask for "
    cpus = -(-tasks // nodes) * script.request.cpus_per_task
    fix += f"--nodes=1 --ntasks=1 --cpus-per-task={cpus if cpus > 1 else 'N'}."
    line = script.line_of("ntasks", "ntasks-per-node", "nodes")
    yield kind(line, "idle-nodes" if nodes > 1 else "idle-tasks", message, fix)


def _threads(script: Script, commands: list[Command], launches: list[Command]) -> Iterator[Finding]:
    # A script that sizes its own steps may give each of them the CPUs of several tasks.
    one_each = launches and all(_copies(command) is None for command in launches)
    cpus = script.request.cpus_per_task * (1 if one_each else _tasks(script))
    for command in commands:
        for name, number in _THREADS.findall(command.text):
            if int(number) > cpus and not command.only_prints:
                message = f"{name} starts {number} at once, on {counted(cpus, 'CPU')}. They will "
                message += "take turns, which is slower than having fewer."
                fix = "Use $SLURM_CPUS_PER_TASK, and set that with #SBATCH --cpus-per-task."
                yield warning(command.line, "more-threads-than-cpus", message, fix)


def _copies(command: Command) -> int | None:
    """The number given to a launcher's -n. A -n after the program's name is not the launcher's."""
    words = iter(command.arguments)
    for word in words:
        if found := re.fullmatch(r"(?:--?np|-n|--ntasks)=?([0-9]*)", word):
            number = found[1] or next(words, "")
            return int(number) if re.fullmatch("[0-9]{1,9}", number) else None
        if not re.match(r"-|[0-9]+$", word):
            break
    return None


def _launchers(
    script: Script, commands: list[Command], launches: list[Command]
) -> Iterator[Finding]:
    tasks = _tasks(script)
    alone = len(launches) == 1 and not any(command.in_background for command in commands)
    sets_threads = any(_THREADS.search(command.text) for command in commands)
    for command in launches:
        copies = _copies(command) or tasks
        fix = "Leave the number to #SBATCH --ntasks: the launcher reads it from Slurm."
        message = f"{command.program} starts {copies}, but the job has {counted(tasks, 'task')}."
        if copies > tasks * script.request.cpus_per_task:
            yield warning(command.line, "more-tasks-than-requested", message, fix)
        elif copies < tasks and alone and not sets_threads:
            yield warning(command.line, "idle-tasks", message, fix)
        inner = [word for word in command.arguments if LAUNCHER.fullmatch(word)]
        if inner and copies > 1:
            message = (
                f"{command.program} starts {copies} copies of {inner[0]}, and each starts all "
            )
            yield warning(
                command.line, "two-launchers", f"{message}the ranks.", "Keep one of them."
            )


def _gpu_ranks(script: Script, commands: list[Command]) -> Iterator[Finding]:
    for command in commands:
        found = re.search(r"--nproc[-_]per[-_]node[= ]([0-9]{1,9})\b", command.text)
        if found and int(found[1]) > script.request.gpus:
            gpus = counted(script.request.gpus, "GPU")
            message = (
                f"This starts {found[1]} processes on a node, one for each GPU, and has {gpus}."
            )
            fix = "Make the two numbers the same."
            yield warning(command.line, "more-ranks-than-gpus", message, fix)
