"""Check a Slurm script with the site's help. The site's own sbatch has the last word."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from labkit.advice.check.findings import Check, Finding, in_order, note, warning
from labkit.advice.check.for_slurm.directive_mistakes import log_folders
from labkit.advice.check.for_slurm.repair import repaired
from labkit.advice.check.for_slurm.without_site import (
    findings_in,
    gpu_partition_unused,
    missing_log_folders,
    shebang_of,
)
from labkit.advice.check.in_commands.all_commands import shell_of
from labkit.advice.check.shell_syntax import syntax_mistakes
from labkit.advice.explain.causes import Cause, causes_in_reply
from labkit.jobs.session import Session
from labkit.model.limits import limit_problems
from labkit.model.records import Hardware, Node
from labkit.model.script import Script
from labkit.schedulers.interface import Query
from labkit.schedulers.slurm import slurm_commands, slurm_replies

# For each of Job's fields: the code of a request past the limit, and the options that may ask.
_LIMITS = {
    "partition": ("invalid-partition", "partition"),
    "nodes": ("too-many-nodes", "nodes"),
    "tasks": ("too-many-cpus", "ntasks", "ntasks-per-node"),
    "cpus_per_task": ("too-many-cpus", "cpus-per-task"),
    "memory": ("too-much-memory", "mem"),
    "memory_per_cpu": ("too-much-memory", "mem-per-cpu"),
    "gpus": ("too-many-gpus", "gres", "gpus-per-node", "gpus-per-task", "gpus"),
    "shards": ("too-many-gpus", "gres"),
    "time": ("time-limit-invalid", "time"),
}
_FOR_CPUS = {"cpus-per-task", "ntasks", "ntasks-per-node", "exclusive"}
_FOR_MEMORY = {"mem", "mem-per-cpu", "mem-per-gpu", "exclusive"}
# The option at which sbatch's refusal points, by a word in it.
_BLAMED = {"account": "account", "qos": "qos", "gres": "gres", "feature": "constraint"}
_BLAMED |= {"array": "array", "dependency": "dependency", "reservation": "reservation"}


MAKES_LOG_FOLDERS = (23, 2)  # the first release of Slurm that does
_SH_IS_BASH = """/bin/sh -c 'test -n "$BASH_VERSION"'"""


@dataclass(frozen=True)
class SiteAnswer:
    """What the site said when it was asked about a script."""

    hardware: Hardware
    accepted: bool  # by sbatch --test-only
    words: str  # its reply
    causes: Sequence[Cause]  # what the rules make of that reply
    missing_folders: Sequence[str]  # those that are not there, and that this Slurm will not make
    syntax: Sequence[Finding]  # from its bash
    sh_is_bash: bool = False
    whole_node_by_default: bool = False


def check_on_site(session: Session, script: Script, text: str) -> Check:
    """Ask the site about its hardware, its folders and `sbatch --test-only`. Submits nothing."""
    hardware = session.hardware()
    scheduler = session.scheduler
    options = shlex.join(scheduler.site_options(script, session.site))
    test = f"{scheduler.list_inherited}{slurm_commands.test_only(text)} {options}"
    session.raise_if_down(reply := session.run_after_set_up(test))
    inherited = scheduler.about_inherited(reply.stdout, None if reply.exit_code else script)
    words = reply.stderr.strip()

    def ask_bash(commands: str) -> str:
        return session.run_after_set_up(slurm_commands.syntax_only(commands)).stderr

    shebang = shebang_of(text)
    answer = SiteAnswer(
        hardware=hardware,
        accepted=reply.exit_code == 0,
        words=words,
        causes=causes_in_reply(words),
        missing_folders=_missing_folders(session, script),
        whole_node_by_default=session.site.whole_node_by_default,
        syntax=list(syntax_mistakes(text, shebang, ask_bash)),
        sh_is_bash=shell_of(shebang) == "sh"
        and session.run_after_set_up(_SH_IS_BASH).exit_code == 0,
    )
    findings = findings_on_site(script, text, answer)
    words = f"{words}\n{inherited}".strip()
    return Check(findings, script.request, session.site.name, words, repaired(text) != text)


def _missing_folders(session: Session, script: Script) -> list[str]:
    folders = log_folders(script)
    version = Query(slurm_commands.VERSION, slurm_replies.version)
    if not folders or session.ask(version) >= MAKES_LOG_FOLDERS:
        return []
    there = session.folders.current(claim=False)
    return session.output_of(slurm_commands.missing_folders(folders), there).splitlines()


def findings_on_site(script: Script, text: str, answer: SiteAnswer) -> tuple[Finding, ...]:
    """Join what reading the script finds with what the site said."""
    findings = findings_in(script, text)
    if answer.accepted:
        findings = [_overruled(f) if f.severity == "error" else f for f in findings]
    findings += _past_limits(script, answer)
    if not answer.accepted and all(finding.severity != "error" for finding in findings):
        findings.append(_refusal(script, answer))
    partition = answer.hardware.partition(script.request.partition)
    if script.request.partition and partition and all(node.gpus for node in partition.nodes):
        findings += gpu_partition_unused(script)
    findings += missing_log_folders(script, lambda f: f not in answer.missing_folders, certain=True)
    sized = [script.options.keys() & names for names in (_FOR_CPUS, _FOR_MEMORY)]
    if answer.whole_node_by_default and not all(sized):
        message = "On this site, a job that does not name its CPUs and memory takes a whole node."
        findings.append(warning(1, "whole-node", message, "Add --cpus-per-task and --mem."))
    if answer.sh_is_bash:  # the script works here, though not everywhere
        findings = [
            replace(f, severity="note") if f.code == "bash-under-sh" else f for f in findings
        ]
    return in_order([*findings, *answer.syntax])


def _overruled(error: Finding) -> Finding:
    """Turn an error into a note: a site's plugins add options, and Slurm's releases differ."""
    message = f"This site's sbatch takes it, but another's may not. {error.message}"
    return note(error.line, error.code, message, error.fix)


def _past_limits(script: Script, answer: SiteAnswer) -> Iterator[Finding]:
    request = script.request
    if script.heterogeneous or "," in (request.partition or "") or "clusters" in script.options:
        return
    if "-" in script.options.get("nodes", ""):  # a range lets the tasks spread
        request = replace(request, nodes=None)
    for field, reason in limit_problems(request, answer.hardware).items():
        code, *names = _LIMITS[field]
        name = next((name for name in names if name in script.options), names[0])
        line, value = script.line_of(name), script.options.get(name, "")
        if name == "gpus" and "at most" in reason:  # --gpus counts over all nodes
            continue
        message = f"The site cannot give --{name}={value[:50]}." if value else "No node fits."
        if not answer.accepted:
            yield Finding(line, "error", code, message, reason)
        elif field != "partition":  # sinfo hides some partitions
            yield warning(line, code, f"{message} The job would wait for ever.", reason)


def _refusal(script: Script, answer: SiteAnswer) -> Finding:
    partition = answer.hardware.partition(script.request.partition)
    nodes = partition.nodes if partition else ()
    ways_to_look = {_way_to_look(node) for node in nodes} - {""}
    # The real sbatch takes a job whose nodes are down for now. --test-only cannot place it.
    if ways_to_look and re.fullmatch("allocation failure: .*node.*not available.*", answer.words):
        message = "No node that is in service and free of reservations fits, so the job would wait."
        return warning(1, "nodes-unavailable", message, " ".join(sorted(ways_to_look)))
    line = script.line_of(*(name for word, name in _BLAMED.items() if word in answer.words.lower()))
    if answer.causes:
        cause = answer.causes[0]
        return Finding(line, "error", cause.code, cause.message, cause.fix)
    fix = "Read its words below, and your site's guide."
    return Finding(line, "error", "refused", "The site's sbatch refuses this script.", fix)


def _way_to_look(node: Node) -> str:
    """How to find out why a node takes no jobs, or nothing if it does take them."""
    if node.state.startswith(("reserved", "maint")):
        return "List the reservations with `scontrol show reservation`; --reservation uses one."
    return "" if node.in_service else "See why nodes are down with `sinfo --list-reasons`."
