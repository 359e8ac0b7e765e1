"""What the checks of batch scripts have in common.

A script's directives are read by the parser that is tested against sbatch. Its commands are run,
in real bash with stand-ins, and the check looks at what happened. Nothing is submitted.
"""

import posixpath
import re
import shlex
from collections import Counter

from labkit import check_script, parse_script
from labkit.errors import BadInput
from labkit.exercises import Mistake
from labkit.exercises.shell import WORK, Allocation, ScriptRun, Start
from labkit.model import units

# The warnings of `labkit check` that break any task, and that running the commands cannot show.
BREAKING = """
    ignored-directive bad-interpreter script-cr never-submitted gres-equals log-is-a-folder
    array-shares-output unfilled-placeholder
"""
# No exercise wants these. Each would keep the job from starting, or change what it gets.
UNASKED = {
    "array": "would run the whole script many times",
    "hold": "would keep the job from starting",
    "begin": "would make the job wait",
    "dependency": "would make the job wait for another",
    "exclusive": "would take whole nodes",
}


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Mistake(otherwise)


def read_job(text: str, asked: str = "") -> Allocation:
    """What the job would be given, provided that sbatch takes it and sees all its directives."""
    try:
        script, findings = parse_script(text), check_script(text).findings
    except BadInput as error:
        raise Mistake(str(error)) from None
    lines = text.split("\n")
    for problem in script.problems:
        raise Mistake(f"sbatch would refuse `{lines[problem.line - 1]}`. {problem.message}")
    job = Allocation(script.request, script.options)
    _require_usable_names(job.options)
    for finding in findings:
        if finding.code in BREAKING.split() and not _is_switched_off(lines[finding.line - 1], job):
            raise Mistake(f"Look at `{lines[finding.line - 1]}`. {finding.message} {finding.fix}")
    require_bash(text)
    require(not script.heterogeneous, "Leave out `hetjob`. This is one ordinary job.")
    require_nothing_unasked(job, asked)
    return job


def _is_switched_off(line: str, job: Allocation) -> bool:
    """Say whether this is a comment such as `# SBATCH -J mine`, which the job does not need."""
    if not (found := re.match(r"# +SBATCH\b(.*)", line)):
        return False
    meant = parse_script(f"#!/bin/bash\n#SBATCH{found[1]}\ntrue\n").options
    return meant.keys() <= {*job.options, "job-name", "output", "error", "comment", "requeue"}


def require_bash(text: str) -> None:
    require(
        re.match(r"#! *(/bin/|/usr/bin/|(/usr)?/bin/env +(-S +)?)(ba)?sh\s", text),
        "The first line must be `#!/bin/bash`. Check each `/`.",
    )


def require_nothing_unasked(job: Allocation, asked: str = "") -> None:
    for option, effect in UNASKED.items():
        value = job.options.get(option)
        if option != asked and value not in (None, "singleton", "now"):
            raise Mistake(f"Leave out `--{option}`, which {effect}.")


def _require_usable_names(options: dict[str, str]) -> None:
    for option in ("output", "error", "chdir", "mail-user"):
        require(
            not re.search(r"\$|^~", options.get(option, "")),
            f"Slurm fills in no variables and no `~` in a directive, as in your `--{option}`. In "
            "a log's name it fills in `%j`, `%A` and `%a`.",
        )
    for option in ("output", "error"):
        folder = posixpath.dirname(options.get(option, ""))
        require(
            folder in ("", ".", "/dev", "/tmp"),
            f"There is no folder `{folder}` for the log. Slurm opens the log before the script "
            "runs, so the job would fail at once. Give the log a plain name.",
        )


def require_minutes(job: Allocation, minutes: int, or_fewer: bool = False) -> None:
    require(job.request.time_seconds, "Give the job a time limit, with `--time`.")
    given = (job.request.time_seconds or 0) // units.MINUTE
    require(
        given == minutes or (or_fewer and given < minutes),
        f"Slurm would allow {given} min, but the task says {minutes} minutes. Three numbers are "
        "hours:minutes:seconds. Two are minutes:seconds, and one is minutes.",
    )


def require_memory(job: Allocation, size: int) -> None:
    """`--mem` and `--mem-per-cpu` are equally right, when they come to the same."""
    require(job.memory_bytes, "Say how much memory the job needs, with `--mem`.")
    require(
        job.memory_bytes == size,
        f"You ask for {units.format_memory(job.memory_bytes)} on each node, but the job needs "
        f"{units.format_memory(size)} there in all. `--mem` is for the whole node, `--mem-per-cpu` "
        "is multiplied by the CPUs, and a number with no unit means MiB.",
    )


def require_one_task(job: Allocation, cpus: int) -> None:
    require(
        job.tasks == 1 and job.node_count == 1,
        f"You ask for {job.tasks} task(s) on {job.node_count} node(s). One program is one task on "
        "one node. `--ntasks` makes room for separate copies of a program; CPUs for one program "
        "are asked for with `--cpus-per-task`.",
    )
    require(
        job.cpus == cpus,
        f"The job would get {job.cpus} CPU(s), and it needs {cpus}. Use `--cpus-per-task`.",
    )


def require_two_nodes(job: Allocation, tasks_on_each: int) -> None:
    require(
        job.node_count == 2
        and not re.search("-0*([3-9]|[1-9][0-9])", job.options.get("nodes", "")),
        "Ask for exactly two nodes, with `--nodes=2`.",
    )
    require(
        job.tasks == 2 * tasks_on_each,
        f"You ask for {job.tasks} tasks in all, and the job needs {2 * tasks_on_each}. `--ntasks` "
        "counts all of them, and `--ntasks-per-node` those on one node.",
    )
    require(
        job.number("ntasks-per-node") == tasks_on_each,
        f"Slurm may share the tasks unevenly. Ask for `--ntasks-per-node={tasks_on_each}`.",
    )


def require_started(run: ScriptRun, command: str, copies: int = 1) -> list[Start]:
    """The program must have started this many times. Returns those starts."""
    if not run.starts and any(words[0] == "sbatch" for words in run.commands):
        raise Mistake("Your script ran `sbatch`. That submits a script, and is not written in it.")
    require(
        run.starts,
        f"Your script never started the program. It needs `{command}`.{run.last_errors()}",
    )
    require(
        len(run.starts) >= copies or not run.timed_out,
        f"Your program should start {times(copies)}, side by side. Its copies ran one after "
        f"another, until the job met its time limit.{_how_started(run)}{run.last_errors()}",
    )
    require(
        len(run.starts) == copies,
        f"Your program started {times(len(run.starts))}, and it should start {times(copies)}."
        f"{_how_started(run)}{run.last_errors()}",
    )
    return run.starts


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _how_started(run: ScriptRun) -> str:
    if not run.steps:
        return " Without `srun`, a command starts one copy each time that bash reaches it."
    step = run.steps[0]
    return f" Your first `{step.launcher}` started its command {times(len(step.nodes))}."


def require_arguments(run: ScriptRun, start: Start, arguments: list[str]) -> None:
    got, wanted = (
        f"`{shlex.join(words)}`" if words else "none" for words in (start.arguments, arguments)
    )
    # Python reads 10_000 as a number, and C does not.
    read = [re.sub(r"(?<=\d)_(?=\d)", "", w) if start.python else w for w in start.arguments]
    require(
        read == arguments,
        f"Your program's arguments were {got}, and they should be {wanted}.{run.last_errors()}",
    )


def require_clean_end(run: ScriptRun) -> None:
    """Every program must have finished, and the job must count as COMPLETED."""
    require(not run.timed_out, f"The job ran into its time limit.{run.last_errors()}")
    require(
        all(start.ended is not None for start in run.starts),
        "The script ended before its program had finished, and then Slurm kills the program. "
        "After commands that end in `&`, a `wait` with no argument waits for them all."
        f"{run.last_errors()}",
    )
    require(
        not run.exit_code and not any(start.exit_code for start in run.starts),
        f"The script ended with exit code {run.exit_code}, so Slurm would call the job FAILED."
        f"{run.last_errors()}"
        if run.exit_code
        else f"Your program failed.{run.last_errors()}",
    )
    for start in run.starts:
        require(f"{WORK}/{start.program}" in run.files, f"Your script removed `{start.program}`.")


def require_ran(run: ScriptRun, command: str, copies: int = 1) -> list[Start]:
    """The command must have run as it is written, with the whole job to itself, to its end."""
    starts = require_started(run, command, copies)
    for start in starts:
        require_arguments(run, start, command.removeprefix("python ").split()[1:])
    require_clean_end(run)
    for start in starts:
        _require_whole_job(start)
    return starts


def _require_whole_job(start: Start) -> None:
    step = start.step
    if step and step.job and step.launcher == "srun":
        require(
            step.cpus == step.job.cpus,
            f"Your `srun` gave its step {step.cpus} of the job's {step.job.cpus} CPUs on the node. "
            "Leave out its options: then it uses the whole job.",
        )
        require(
            step.memory_bytes in (0, step.job.memory_bytes),
            f"Your `srun` gave its step only {units.format_memory(step.memory_bytes)} of the job's "
            "memory. Leave out its options: then it uses the whole job.",
        )
        require(
            step.gpus == step.job.visible_gpus,
            f"Your `srun` gave its step {step.gpus} of the job's {step.job.visible_gpus} GPU(s) on "
            "the node. Leave out its options: then it uses the whole job.",
        )


def require_ranks(starts: list[Start], on_each_node: int) -> None:
    """The copies must be the ranks of one launch, with as many on each node."""
    require(
        all(start.step and start.step is starts[0].step for start in starts),
        "The copies were started separately, so they are not the ranks of one program. Use one "
        "`srun` for all of them.",
    )
    counts = list(Counter(start.node for start in starts).values())
    require(
        set(counts) == {on_each_node},
        f"{max(counts)} ranks ran on one node, and each node should have {on_each_node}. Leave "
        "out the launcher's options: it takes them from the job.",
    )
