"""Find the mistakes in a PBS script.

PBS has nothing like `sbatch --test-only`, so labkit itself compares the request with the limits
of the site's queues and nodes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from labkit.advice.check.findings import Check, Finding, errors_in, in_order, note, warning
from labkit.advice.check.for_slurm.repair import repaired
from labkit.advice.check.in_commands.all_commands import (
    command_mistakes,
    interpreter_mistakes,
    only_submits,
    shell_of,
)
from labkit.advice.check.pbs_grant import grant_for
from labkit.advice.check.placeholders import with_placeholders
from labkit.advice.check.shell_syntax import (
    ONE_LONG_LINE,
    ask_this_computers_bash,
    ends_lines_in_cr,
    syntax_mistakes,
)
from labkit.advice.check.short_times import minutes_and_seconds
from labkit.advice.check.spelling import one_slip_from
from labkit.bash import MOST_CHARACTERS_OF_COMMANDS, Command, read_shell
from labkit.model.limits import limit_problems
from labkit.model.records import Hardware
from labkit.model.script import Script
from labkit.model.units import MIB
from labkit.text import counted, quoted

if TYPE_CHECKING:  # a check with no site should not wait for the connection's code to load
    from labkit.jobs.session import Session

_CODES = {"partition": "invalid-partition", "time": "time-limit-invalid", "nodes": "too-many-nodes"}
_CODES |= {"memory": "too-much-memory", "gpus": "too-many-gpus"}
_RESOURCES = ("mem", "ncpus", "ngpus", "mpiprocs", "ompthreads", "place", "select", "walltime")
_MEANT = {"memory": "mem", "ram": "mem", "time": "walltime"}


def check_offline(script: Script, text: str) -> Check:
    """Check a script with no site to ask."""
    repairable = repaired(text) != text
    return Check(pbs_findings(script, text), script.request, repairable=repairable, program="qsub")


def check_on_site(session: "Session", script: Script, text: str) -> Check:
    """Check a script, and compare its request with the site's queues and nodes."""
    findings = pbs_findings(script, text, session.hardware())
    verdict = f"It was held against the queues of {session.site.name}. PBS has no dry run."
    return Check(
        findings,
        script.request,
        session.site.name,
        repairable=repaired(text) != text,
        program="qsub",
        verdict=verdict,
    )


def findings_here(script: Script, text: str) -> list[Finding]:
    """The mistakes that are mistakes on every site, with those that this computer's bash finds."""
    syntax = syntax_mistakes(text, _shebang(script, text), ask_this_computers_bash)
    return [*findings_in(script, text), *syntax]


def findings_in(script: Script, text: str) -> list[Finding]:
    """The mistakes that are mistakes on every site."""
    findings = errors_in(script)
    if ends_lines_in_cr(text):
        return [*findings, ONE_LONG_LINE]
    if "\0" in text:
        return findings
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    lines, shebang = text.split("\n"), _shebang(script, text)
    shell = read_shell(text[:MOST_CHARACTERS_OF_COMMANDS])
    findings += [*_ignored(script, lines, shell.comment_lines), *_directive_mistakes(script, lines)]
    findings += [*interpreter_mistakes(shebang), *_crowded_chunk(script), *_misspelt(script)]
    if not only_submits(script, shell.commands):
        findings += _habits_from_slurm(script, shell.commands)
    if shell_of(shebang) and len(text) <= MOST_CHARACTERS_OF_COMMANDS:
        findings += command_mistakes(script, shell.commands, shebang, grant_for(script))
    return with_placeholders(script, lines, findings)


def pbs_findings(
    script: Script, text: str, hardware: Hardware | None = None
) -> tuple[Finding, ...]:
    """All the findings for a script, the most serious first. `hardware` adds the site's limits."""
    findings = findings_here(script, text)
    if not hardware:
        findings += _guesses(script)
    elif not script.problems:
        findings += _past_limits(script, hardware)
    return in_order(findings)


def _shebang(script: Script, text: str) -> str:
    """What runs the script. With no first line for that, it is the user's login shell, or -S."""
    if text.startswith("#!"):
        return text.partition("\n")[0]
    return f"#!{script.options.get('-S', '/bin/bash').partition('@')[0]} -l"


def _guesses(script: Script) -> Iterator[Finding]:
    """What only the site could settle, so these are notes."""
    if "gpu" in (script.request.partition or "").lower() and grant_for(script).gpus_on_a_node == 0:
        message = "On most sites a GPU queue gives no GPU by itself, and this job asks for none."
        fix = "Add :ngpus=1 to the chunk, or choose a CPU queue."
        yield note(script.line_of("partition"), "gpu-partition-without-gpu", message, fix)
    for name in ("output", "error"):
        folder = script.options.get(name, "").rpartition("/")[0]
        if re.fullmatch(r"\w[\w./-]{0,60}", folder) and not Path(folder).is_dir():
            message = f"The folder {quoted(folder)} is missing, so PBS cannot deliver the log."
            fix = f"Run `mkdir -p {folder}` before qsub."
            yield note(script.line_of(name), "missing-log-folder", message, fix)


def _ignored(script: Script, lines: list[str], comments: set[int]) -> Iterator[Finding]:
    has_its_own = bool(script.directives)
    for number in (number for number in script.ignored_lines if number in comments):
        if "SBATCH" not in lines[number - 1].upper():
            fix = "Write exactly #PBS, and put it above the first command."
            yield warning(
                number, "ignored-directive", "qsub passes over this line in silence.", fix
            )
        elif not has_its_own:  # one script may be meant for both schedulers
            fix = "Write it with #PBS, as in -l select=1:ncpus=2:mem=1gb and -l walltime=01:00:00."
            yield warning(number, "ignored-directive", "PBS does not read #SBATCH lines.", fix)


def _directive_mistakes(script: Script, lines: list[str]) -> Iterator[Finding]:
    options, request = script.options, script.request
    selects = [option.line for option in script.directives if option.name == "select"]
    for line in sorted(selects)[1:]:
        message = "Only the first `select` counts."
        yield warning(line, "repeated-option", message, "Join them: select=1:ncpus=2:mem=1gb.")
    for option in script.directives:
        is_single = option.name in ("walltime", "mem", "ncpus", "job-name", "partition", "output")
        if is_single and option.value != options[option.name]:
            message = f"Line {script.line_of(option.name)} sets this too, and qsub takes that one."
            yield note(option.line, "set-twice", message, "Keep one.")
    if request.memory_bytes and request.memory_bytes < MIB:
        message = f"A number with no unit is bytes, so this asks for {request.memory_bytes} bytes."
        yield warning(script.line_of("select", "mem"), "tiny-memory", message, "Add mb or gb.")
    if (walltime := options.get("walltime", "")).isdigit():
        message = f"In PBS a bare number is seconds, so the job gets {walltime} s."
        yield warning(script.line_of("walltime"), "short-time", message, "Write all three parts.")
    elif walltime:
        yield from minutes_and_seconds(script.line_of("walltime"), walltime)
    elif script.directives and not _mentions_a_walltime(script, lines):
        message = "With no walltime it gets the queue's default, and may wait longer."
        yield note(1, "no-time", message, "Add a line such as #PBS -l walltime=00:10:00.")
    for name in ("output", "error"):
        line, path = script.line_of(name), options.get(name, "")
        if "$" in path or "%" in path:
            message = "PBS replaces no variable or %j here: the file gets that very name."
            yield warning(line, "variable-in-directive", message, "Name a folder, ending in /.")
        elif (
            request.array
            and path not in ("", "/dev/null")
            and not path.endswith("/")
            and "^array_index^" not in path
        ):
            message = "Every task of the array writes to this one file."
            yield warning(line, "array-one-log", message, "Put ^array_index^ in its name.")


def _mentions_a_walltime(script: Script, lines: list[str]) -> bool:
    """With min_walltime PBS chooses the limit, and an ignored line has a finding of its own."""
    texts = [*script.options, *(lines[number - 1] for number in script.ignored_lines)]
    return any("walltime" in text for text in texts)


def _crowded_chunk(script: Script) -> Iterator[Finding]:
    """PBS sets OMP_NUM_THREADS to ompthreads, whatever the chunk's CPUs."""
    chunk = script.options.get("select", "").partition("+")[0]
    counts = {name: int(count) for name, count in re.findall(r"\b(\w+)=([0-9]{1,9})\b", chunk)}
    threads = counts.get("ompthreads", 0) * counts.get("mpiprocs", 1)
    if threads > counts.get("ncpus", threads):
        message = f"A chunk would run {threads} threads on {counted(counts['ncpus'], 'CPU')}."
        fix = "Make ncpus equal to mpiprocs times ompthreads."
        yield warning(script.line_of("select"), "more-threads-than-cpus", message, fix)


def _misspelt(script: Script) -> Iterator[Finding]:
    """A site may define resources of its own, so only a near miss of a usual one is reported."""
    for option in script.directives:
        in_chunks = re.findall(r"(\w{1,50})=", option.value) if option.name == "select" else []
        for name in (name.lower() for name in [option.name[:50], *in_chunks]):
            is_usual = name in _RESOURCES or name.endswith("mem")  # such as vmem and pmem
            if not is_usual and (meant := _MEANT.get(name) or one_slip_from(name, _RESOURCES)):
                message = f"qsub refuses the resource {quoted(name)}, unless your site defines it."
                yield warning(option.line, "unknown-resource", message, f"Did you mean {meant}?")


def _habits_from_slurm(script: Script, commands: list[Command]) -> Iterator[Finding]:
    # At some sites, -l wd starts the job in the right folder.
    has_moved = "wd" in script.options
    assigned = {name for command in commands for name in command.assigned}
    assigned |= {use.name for command in commands for use in command.variables if use.is_tested}
    for command in commands:
        has_moved = has_moved or command.program in ("cd", "pushd")
        paths = [word for word in command.words if re.fullmatch(r"\./.+|[\w/-]+\.(py|sh|R)", word)]
        paths = [path for path in paths if not path.startswith("/")]
        if paths and not has_moved and not command.only_prints:
            has_moved = True
            # A path with a folder in it may have been written from the home folder on purpose.
            kind = note if "/" in paths[0].removeprefix("./") else warning
            message = "A PBS job starts in your home, not where you submitted it."
            yield kind(command.line, "no-cd", message, 'Before this, add: cd "$PBS_O_WORKDIR"')
        if command.program == "srun":
            yield warning(command.line, "slurm-on-pbs", "PBS has no srun.", "Use mpirun.")
        elif used := _slurm_variables_needed(command) - assigned:
            fix = "It has $PBS_JOBID, $PBS_ARRAY_INDEX, $NCPUS and $PBS_O_WORKDIR."
            yield warning(command.line, "slurm-on-pbs", f"PBS does not set ${min(used)}.", fix)


def _slurm_variables_needed(command: Command) -> set[str]:
    """Slurm's variables that a command relies on. A script for both schedulers checks them."""
    needed = (use.name for use in command.variables if use.is_needed)
    return {name for name in needed if name.startswith("SLURM_")}


def _past_limits(script: Script, hardware: Hardware) -> Iterator[Finding]:
    if script.heterogeneous or "@" in script.options.get("partition", ""):
        return
    request = script.request
    if "scatter" not in script.options.get("place", ""):  # without it, chunks may share a node
        request = replace(request, nodes=1, tasks=(request.tasks or 1) // (request.nodes or 1))
    partition = hardware.partition(request.partition)
    most_gpus = partition.max_gpus if partition else None
    for field, reason in limit_problems(request, hardware).items():
        line = script.line_of({"time": "walltime", "partition": "partition"}.get(field, "select"))
        code = _CODES.get(field, "too-many-cpus")
        if field in ("partition", "time") or (
            field == "gpus" and most_gpus is not None and request.gpus > most_gpus
        ):
            yield Finding(line, "error", code, "The queue does not take this request.", reason)
        else:
            yield warning(line, code, "qsub takes this, but the job could never run.", reason)
