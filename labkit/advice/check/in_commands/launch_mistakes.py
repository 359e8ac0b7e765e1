"""Check that the commands use the tasks, CPUs and GPUs that the directives ask for, and no more."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from labkit.advice.check.findings import Finding, note, warning
from labkit.advice.check.grant import Grant
from labkit.advice.check.in_commands.launches import Step
from labkit.advice.check.in_commands.real_work import Threads, Work, number
from labkit.bash import LAUNCHER, Command
from labkit.text import counted

_NAMES_A_LAUNCHER = re.compile(
    rf"\b({LAUNCHER.pattern}|ssh|sshlogin(file)?|pdsh|pbsdsh)\b(?!-(agent|add|key))"
)
# Programs that may start others out of our sight: scripts, site wrappers and some applications.
_MAY_LAUNCH = re.compile(
    r"(ba)?sh|eval|make|.*\.sh|.*\$.*|.*mpi_?(run|exec).*|(js|charm|horovod|mpp|par)run|runmpi.*"
    r"|orca|molpro|abaqus|comsol|fluent|ansys.*|starccm\+|cfx5solve|deepspeed|.*launcher"
    r"|nextflow|snakemake|julia|matlab"
)
_INTERPRETER = re.compile(r"python[0-9.]*|Rscript|R|perl|labkit")
_THREAD_OPTION = re.compile(r"--?((num|n)[-_]?)?(threads|workers)|-ntomp|--runThreadN|--n[-_]jobs")
_THREAD_LETTERS = {"make": "-j", "parallel": "-j", "xargs": "-P"}
_MAY_MEAN_THREADS = re.compile(r"-[tTpPj@]|--?(n|num[-_])?(t|p|cpus?|cores|procs?|jobs)")


def launch_mistakes(
    commands: list[Command], work: list[Work], grant: Grant, step_of: Callable[[Work, Grant], Step]
) -> Iterator[Finding]:
    """Find tasks that stay idle, and more threads or ranks than the job has room for."""
    serious = [each for each in work if not each.is_chore] or work
    steps = [(each, step_of(each, grant) if each.is_launch else Step(copies=1)) for each in work]
    launches = [
        (w, step) for w, step in steps if w.is_launch and (serious is work or not w.is_chore)
    ]
    if not launches and not _may_launch_later(commands, serious):
        yield from _idle(commands, serious, grant)
    elif len(launches) == 1 and not any(_too_many_ranks(*launches[0], grant)):
        yield from _too_few_ranks(*launches[0], grant)
    for each, step in steps:
        if too_large := list(_too_many_ranks(each, step, grant)):
            yield from too_large
        elif not each.is_chore or serious is work:
            yield from _too_many_threads(each, step, grant)
        yield from _refused(each, step)
        yield from _two_launchers(each, step)
        yield from _gpu_ranks(each, grant)


def _may_launch_later(commands: list[Command], serious: list[Work]) -> bool:
    """Whether a launcher is named in a variable, or in what a program is given."""
    texts = [command.text for command in commands if command.program in ("", "export")]
    for each in (each for each in serious if not each.command.only_prints):
        texts += [each.command.text, *each.command.here_documents]
    return any(map(_NAMES_A_LAUNCHER.search, texts))


def _idle(commands: list[Command], serious: list[Work], grant: Grant) -> Iterator[Finding]:
    tasks, nodes, wording = grant.tasks, grant.nodes, grant.wording
    if nodes == 1 and (
        tasks == 1 or not grant.names_tasks or _fills_a_node(commands, serious, tasks)
    ):
        return
    # On one node, an installed application may well use all the CPUs with threads of its own.
    may_thread = grant.most_nodes == 1 and any(map(_is_an_application, serious))
    is_sure = not may_thread and not any(map(_may_spread, serious))
    count, unit = (nodes, "nodes") if nodes > 1 else (tasks, "tasks")
    message = f"Nothing spreads the work over the {count} {unit}. The script runs once, so "
    message += f"{count - 1} of them {'stays' if count == 2 else 'stay'} idle"
    message += "." if is_sure else ", unless the program itself uses them."
    kind = warning if is_sure else note
    cpus = -(-(grant.cpus or tasks) // nodes)
    fix = f"For MPI, put {wording.launcher} before the program. For threads or a pool of "
    fix += f"processes, ask for {wording.ask_for_cpus.format(cpus if cpus > 1 else 'N')}."
    line = grant.line or (serious[0].command.line if serious else 1)
    yield kind(line, "idle-nodes" if nodes > 1 else "idle-tasks", message, fix)


def _fills_a_node(commands: list[Command], serious: list[Work], tasks: int) -> bool:
    """Whether the script keeps the CPUs of several tasks busy without a launcher."""
    exports = (command for command in commands if command.program == "export")
    if any(re.search(r"\$\W?(SLURM_(NT|NP|CPUS_ON|JOB_CPUS)|NCPUS)", c.text) for c in exports):
        return True
    if any(c.in_background and c.program in ("done", "}") for c in commands):
        return True
    return any(
        each.is_told_size
        or each.command.in_background
        or each.program in ("parallel", "xargs", "torchrun", "accelerate")
        or any(threads.count >= tasks for threads in _threads_of(each))
        or any(_MAY_MEAN_THREADS.fullmatch(o) and number(v) == tasks for o, v in _pairs(each))
        for each in serious
        if not each.command.only_prints
    )


def _is_an_application(work: Work) -> bool:
    is_own = any(
        word.startswith("./") and word.endswith(work.program) for word in work.command.words
    )
    return not (is_own or work.is_chore or _INTERPRETER.fullmatch(work.program))


def _may_spread(work: Work) -> bool:
    sources_work = work.program in ("source", ".") and not work.command.is_substituted
    names_nodes = any(re.search("(?i)hosts|(host|machine|node).?file", w) for w in work.arguments)
    is_told = work.is_told_size and not work.is_chore
    return bool(_MAY_LAUNCH.fullmatch(work.program)) or sources_work or names_nodes or is_told


def _too_few_ranks(work: Work, step: Step, grant: Grant) -> Iterator[Finding]:
    uses_the_rest = step.cpus_each or any(threads.count != 1 for threads in _threads_of(work))
    if (
        not step.copies
        or work.command.in_background
        or (uses_the_rest and step.copies >= grant.nodes)
    ):
        return
    if step.copies < (grant.tasks if grant.names_tasks else grant.nodes):
        has = counted(grant.tasks, "task") if grant.names_tasks else counted(grant.nodes, "node")
        message = f"{work.program} starts {step.copies}, but the job has {has}."
        yield warning(work.command.line, "idle-tasks", message, grant.wording.match_ranks)


def _room(step: Step, grant: Grant) -> int | None:
    """The most CPUs that a step can have, on all of its nodes together."""
    if not grant.cpus or not grant.cpus_on_a_node or step.may_overfill:
        return None
    nodes = min(step.nodes or grant.cpus, step.copies or grant.cpus)
    return min(grant.cpus, nodes * grant.cpus_on_a_node)


def _too_many_ranks(work: Work, step: Step, grant: Grant) -> Iterator[Finding]:
    line, room, each = work.command.line, _room(step, grant), step.cpus_each or 1
    if step.nodes and grant.most_nodes and step.nodes > grant.most_nodes:
        message = f"{work.program} asks for {step.nodes} nodes, but the job has {grant.most_nodes}."
        yield warning(line, "step-too-large", message, "Ask for them in the directives too.")
    elif room and step.copies and step.copies * each > room:
        message = f"{work.program} starts {counted(step.copies, 'task')}"
        message += f" of {each} CPUs" if each > 1 else ""
        message += f", but the job has {counted(room, 'CPU')}"
        message += "." if room == grant.cpus else " on the nodes that this step can use."
        if room == grant.cpus and step.copies > room:
            yield warning(line, "more-tasks-than-requested", message, grant.wording.match_ranks)
        else:
            fix = "Name the step's own -N, -n and -c, since it takes the job's where it has none."
            yield warning(line, "step-too-large", message, fix)


def _pairs(work: Work) -> Iterator[tuple[str, str]]:
    """Each option with what may be its value, as in --threads=4, --threads 4 or -j4."""
    for word, following in pairwise([*work.arguments, ""]):
        if found := re.fullmatch(r"(-[\w-]+)=(.*)|(-\D)([0-9]+)", word):
            yield found[1] or found[3], found[2] or found[4] or ""
        elif word.startswith("-"):
            yield word, following


def _threads_of(work: Work) -> list[Threads]:
    return work.threads + [
        Threads(work.command.line, option, number(value) or 0)
        for option, value in _pairs(work)
        if _THREAD_OPTION.fullmatch(option) or option == _THREAD_LETTERS.get(work.program)
    ]


def _too_many_threads(work: Work, step: Step, grant: Grant) -> Iterator[Finding]:
    if not (room := _room(step, grant)) or "--sshlogin" in work.command.text:
        return
    cpus = step.cpus_each or min(grant.cpus_on_a_node or room, room // (step.copies or 1))
    for threads in (threads for threads in _threads_of(work) if threads.count > cpus):
        message = f"{threads.name} starts {threads.count} at once"
        message += " in each task" if (step.copies or 1) > 1 else ""
        message += f", on {counted(cpus, 'CPU')}"
        message += " of one node" if not work.is_launch and grant.nodes > 1 else ""
        message += ". They will take turns, which is slower than having fewer."
        yield warning(threads.line, "more-threads-than-cpus", message, grant.wording.match_threads)


def _refused(work: Work, step: Step) -> Iterator[Finding]:
    if problem := step.refusal:
        message = f"{work.program} would start nothing here. {problem.what}"
        yield warning(work.command.line, problem.code, message, problem.fix)


def _two_launchers(work: Work, step: Step) -> Iterator[Finding]:
    inner = [word for word in work.arguments if LAUNCHER.fullmatch(word)]
    if work.is_launch and inner and (step.copies or 1) > 1 and not work.is_chore:
        message = f"{work.program} starts {step.copies} copies of {inner[0]}, "
        message += "and each starts all the ranks."
        yield warning(work.command.line, "two-launchers", message, "Keep one of them.")


def _gpu_ranks(work: Work, grant: Grant) -> Iterator[Finding]:
    for option, value in _pairs(work):
        ranks, gpus = number(value) or 0, grant.gpus_on_a_node
        if re.fullmatch("--nproc[-_]per[-_]node", option) and gpus and ranks > gpus:
            message = f"This starts {ranks} processes on a node, one for each GPU, "
            message += f"and has {counted(gpus, 'GPU')}."
            fix = "Make the two numbers the same."
            yield warning(work.command.line, "more-ranks-than-gpus", message, fix)
