"""Gather what is known of a job, or read a saved log, and search it for causes."""

import functools
import io
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from labkit.advice.explain.causes import Search, shows_an_error
from labkit.advice.explain.explanation import WENT_ON, Explanation
from labkit.advice.explain.queue_in_words import counts_in_words, tasks_by_state
from labkit.advice.explain.rulebook import load_rules
from labkit.errors import BadInput
from labkit.jobs import history, logs
from labkit.model.peaks import finished, peaks_on_a_node, ran_out_of_memory, requested_on_a_node
from labkit.model.records import FAILED_STATES, Status, Usage
from labkit.model.units import MIB, describe_memory
from labkit.text import counted

if TYPE_CHECKING:
    from labkit.cluster import Cluster


def explain_text(text: str, rules: Iterable[str | Path] = ()) -> Explanation:
    """Why a command was refused or a job failed, from the words that it printed."""
    pieces = (text[start : start + MIB] for start in range(0, len(text), MIB))
    return _explain_log(pieces, "text", rules)


def explain_file(file: str | Path, rules: Iterable[str | Path] = ()) -> Explanation:
    """The same for a log of any size."""
    try:
        with Path(file).open("rb") as log:
            return explain_stream(log, Path(file).name, rules)
    except OSError as error:
        raise BadInput(
            f"Cannot read {str(file)!r}: {error.strerror}. Name a log, such as slurm-12.out."
        ) from None


def explain_stream(stream: BinaryIO, name: str, rules: Iterable[str | Path]) -> Explanation:
    log = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
    start = log.read(8192)
    # A crash can leave a few NULs in a real log, so one of them proves nothing.
    if len(re.findall("[\0-\x06\x0e-\x1a]", start)) > len(start) / 20:
        raise BadInput(
            f"{name} is a binary file, or text saved as UTF-16. Name the job's log, "
            "such as slurm-12.out, or save the text as UTF-8."
        )
    rest = iter(functools.partial(log.read, MIB), "")
    return _explain_log(itertools.chain([start], rest), name, rules)


def _explain_log(pieces: Iterable[str], source: str, rules: Iterable[str | Path]) -> Explanation:
    search = Search(load_rules(rules))
    search.read_log(pieces, source)
    return Explanation(f"Read: {source}", tuple(search.causes()), search.tail)


def explain_job(
    cluster: "Cluster", job_id: str, rules: Iterable[str | Path] = (), last_bytes: int | None = None
) -> Explanation:
    usages = history.usages(cluster, job_id)
    tasks = history.statuses(cluster, job_id, usages.values())
    chosen = history.most_telling(tasks)
    search, remarks = Search(load_rules(rules, cluster.site.scheduler), chosen[0].id), []
    for task in chosen:
        remarks += _examine(cluster, task, usages.get(task.id), search, last_bytes)
    if len(tasks) > 1:
        remarks.append(f"This is from {', '.join(task.id for task in chosen)}.")
    scheduler = cluster.scheduler
    asked = [scheduler.queue_of_command(job_id)]
    asked += [scheduler.accounting_command([job_id])] if usages else []
    causes, state = tuple(search.causes()), chosen[0].state
    return Explanation(_heading(job_id, tasks), causes, search.tail, state, remarks, asked)


def _heading(job_id: str, tasks: list[Status]) -> str:
    if len(tasks) == 1:
        return f"Job {job_id}: {tasks[0].state}"
    states = tasks_by_state(tasks)
    return f"Job {job_id}, with {counted(sum(states.values()), 'task')}: {counts_in_words(states)}"


def _examine(
    cluster: "Cluster", task: Status, usage: Usage | None, search: Search, last_bytes: int | None
) -> list[str]:
    """Show the search one task's state, logs and figures. Returns what else is worth saying."""
    is_pbs = cluster.site.scheduler == "pbs"
    if task.state == "PENDING":  # only now: a cancelled job keeps the reason for which it waited
        search.read_reply(
            f"JobState=PENDING Reason={task.reason or 'None'}", "qstat" if is_pbs else "squeue"
        )
        return []
    details = history.details(cluster, task.id)
    exit_code = details.get("ExitCode") or (usage.exit_code if usage else "")
    # The logs come first, because their line says more than a state does.
    found = logs.find(cluster, logs.patterns(cluster, task.id, details, usage))
    for log in found:
        search.read_log(
            logs.pieces(cluster, log, last_bytes),
            log.name,
            numbered=not log.longer_than(last_bytes),
        )
    record = f"{cluster.scheduler.title}'s record"
    search.read_reply(f"JobState={task.state} ExitCode={exit_code}", record)
    if is_pbs:
        _examine_pbs_record(task, details, search)
    if usage and ran_out_of_memory(usage):
        peak, request = max(peaks_on_a_node(usage)), requested_on_a_node(usage)
        figures = f"peak {describe_memory(peak or None)}, requested {describe_memory(request)}"
        search.add("out-of-memory", figures, "qstat" if is_pbs else "sacct")
    return _remarks(task, usage, details, found, search) + _exit_remark(task, exit_code)


def _examine_pbs_record(task: Status, details: dict[str, str], search: Search) -> None:
    for key in ("Exit_status", "comment"):
        if task.ended and not details.get(key, "").startswith(("Not Running", "Can Never")):
            search.read_reply(f"{key} = {details.get(key, '')}", "qstat")
    if details.get("Stageout_status") == "0":
        search.add("log-not-writable", "Stageout_status = 0", "qstat")
    # PBS deletes such a job, and marks it as it does a success, but with no exit status.
    if task.state == "CANCELLED" and details.get("substate") == "92":
        search.add("dependency-never-satisfied", "It ended with no Exit_status", "qstat")


def _remarks(
    task: Status,
    usage: Usage | None,
    details: dict[str, str],
    found: list[logs.Log],
    search: Search,
) -> list[str]:
    if not found and task.state == "FAILED" and details.get("StdOut", "/dev/null") != "/dev/null":
        search.add("log-not-writable", f"{details['StdOut']} does not exist", "the job's log")
    elif not found and task.state != "CANCELLED" and task.state in FAILED_STATES:
        return ["Its log was not found. If you have it: `labkit explain --file LOG`"]
    if task.state == "COMPLETED" and (
        shows_an_error(search.causes()) or (usage and not finished(usage))
    ):
        return [WENT_ON]
    return []


def _exit_remark(task: Status, exit_code: str) -> list[str]:
    code = exit_code.partition(":")[0]
    is_own = task.state == "FAILED" and code.isdigit() and 1 < int(code) < 126
    return [f"The script ended with exit code {code}."] if is_own else []
