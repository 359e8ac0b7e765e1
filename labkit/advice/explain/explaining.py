"""Gather what is known of a job, or read a saved log, and search it for causes."""

import functools
import io
import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from labkit.advice.explain.causes import Cause, Search, shows_an_error
from labkit.advice.explain.explanation import WENT_ON, Explanation
from labkit.advice.explain.help_request import about_a_job, about_a_log
from labkit.advice.explain.queue_in_words import counts_in_words, how_it_ended
from labkit.advice.explain.reserved_nodes import examine_reservations
from labkit.advice.explain.rulebook import load_rules
from labkit.errors import BadInput
from labkit.jobs import history, logs
from labkit.jobs.session import Session
from labkit.model.peaks import (
    finished,
    memory_to_try,
    peaks_on_a_node,
    ran_out_of_memory,
    requested_on_a_node,
)
from labkit.model.records import FAILED_STATES, Status, Usage, parent_id, tasks_by_state
from labkit.model.replies import JobDetails
from labkit.model.units import MIB, describe_memory
from labkit.text import counted


def explain_text(text: str, rules: Iterable[str | Path] = ()) -> Explanation:
    """Why a command was refused or a job failed, from the words that it printed."""
    pieces = (text[start : start + MIB] for start in range(0, len(text), MIB))
    return _explain_log(pieces, "text", rules)


def explain_file(file: str | Path, rules: Iterable[str | Path] = ()) -> Explanation:
    """Why a job failed, from its log. The log may be of any size."""
    try:
        with Path(file).open("rb") as log:
            return explain_stream(log, Path(file).name, rules)
    except OSError as error:
        raise BadInput(
            f"Cannot read {str(file)!r}: {error.strerror}. Name a log, such as slurm-12.out."
        ) from None


def explain_stream(stream: BinaryIO, name: str, rules: Iterable[str | Path]) -> Explanation:
    """Search an open log, such as standard input, a piece at a time."""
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
    result = Explanation(f"Read: {source}", tuple(search.causes()), search.tail)
    return replace(result, first_error=search.first_error, about=about_a_log(source))


def explain_job(
    session: Session, job_id: str, rules: Iterable[str | Path] = (), last_bytes: int | None = None
) -> Explanation:
    """Why a job failed or still waits. With `last_bytes`, only the end of each log is read."""
    scheduler = session.scheduler
    job = history.look_up(session, job_id)
    chosen = history.most_telling(job.tasks)
    # A fix names this id, and few commands take one such as 12_[3-9%2].
    typed_id = parent_id(chosen[0].id) if "_[" in chosen[0].id else chosen[0].id
    search, remarks = Search(load_rules(rules, session.site.scheduler), typed_id), []
    for task in chosen:
        remarks += _examine(session, task, job.usages.get(task.id), search, last_bytes)
    if len(job.tasks) > 1:
        remarks.append(f"This is from {', '.join(task.id for task in chosen)}.")
    asked = [scheduler.queue(job_id).command]
    asked += [scheduler.accounting([job_id]).command] if job.usages else []
    causes = tuple(_with_a_size_to_try(session, job_id, cause) for cause in search.causes())
    state = chosen[0].state
    result = Explanation(_heading(job_id, job.tasks), causes, search.tail, state, remarks, asked)
    about = about_a_job(session, chosen[0], search.logs) if result.is_unexplained else ""
    return replace(result, first_error=search.first_error, about=about)


def _heading(job_id: str, tasks: list[Status]) -> str:
    states = tasks_by_state(tasks)
    if sum(states.values()) == 1:
        return f"Job {job_id}: {tasks[0].state}"
    return f"Job {job_id}, with {counted(sum(states.values()), 'task')}: {counts_in_words(states)}"


def _with_a_size_to_try(session: Session, job_id: str, cause: Cause) -> Cause:
    """Start the fix for a job that ran out of memory with the request that `report` suggests."""
    if cause.code != "out-of-memory":
        return cause
    usages = history.look_up_when_recorded(session, job_id).usages.values()
    killed = [usage for usage in usages if ran_out_of_memory(usage)]
    if not any(map(requested_on_a_node, killed)):
        return cause
    size = memory_to_try(killed, session.hardware().partition(killed[0].partition))
    if size is None:
        fix = "No node of its partition has more. Work in smaller chunks, or use another partition."
        return replace(cause, fix=fix)
    [line] = session.scheduler.request_lines(killed[0], size, None)
    return replace(
        cause, fix=f"Try `{line}` next, in place of the script's line for memory. {cause.fix}"
    )


def _examine(
    session: Session, task: Status, usage: Usage | None, search: Search, last_bytes: int | None
) -> list[str]:
    """Search one task's state, logs and figures for causes. Returns what else is worth saying."""
    scheduler = session.scheduler
    if task.state == "PENDING":  # only then, since a cancelled job keeps its reason for waiting
        reason = f"JobState=PENDING Reason={task.reason or 'None'}"
        search.read_reply(reason, scheduler.queue(task.id).program)
        if task.reason == "DependencyNeverSatisfied":
            return _dependency_remarks(history.details_of(session, task.id))
        return list(examine_reservations(session, task, search))
    details = history.details_of(session, task.id, usage)
    exit_code = details.exit_code or (usage.exit_code if usage else "")
    # The logs come first, because a line of a log says more than a state does.
    found = logs.find(session, details.log_patterns or logs.in_the_receipt(session, task.id))
    for log in found:
        is_whole = not log.longer_than(last_bytes)
        search.read_log(logs.pieces(session, log, last_bytes), log.name, numbered=is_whole)
    ending = f"{how_it_ended(task.state, task.reason)} ExitCode={exit_code}"
    search.read_reply(ending, f"{scheduler.title}'s record")
    for line in details.evidence:
        search.read_reply(line, scheduler.details(task.id).program)
    for code, sign in details.causes:
        search.add(code, sign, scheduler.details(task.id).program)
    if usage and ran_out_of_memory(usage):
        peak, request = max(peaks_on_a_node(usage)), requested_on_a_node(usage)
        figures = f"peak {describe_memory(peak or None)}, requested {describe_memory(request)}"
        search.add("out-of-memory", figures, scheduler.accounting([task.id]).program)
    if session.site.is_practice and not found and _cancelled_at_its_start(task, usage, details):
        search.add("login-environment-failed", "cancelled at its start, with no log", "sacct")
    remarks = _remarks(task, usage, details, found, search)
    return remarks + _dependency_remarks(details) + _exit_remark(task, exit_code)


def _dependency_remarks(details: JobDetails) -> list[str]:
    return [
        f"It depends on job {other}. To see how that ended: `labkit explain {other}`"
        for other in details.failed_dependencies
    ]


def _cancelled_at_its_start(task: Status, usage: Usage | None, details: JobDetails) -> bool:
    """Whether the job got a node, and was cancelled at once. Slurm records no reason for that."""
    got_a_node = task.nodes or (usage and usage.steps)
    seconds = details.run_seconds or (usage.elapsed_seconds if usage else 0)
    has_a_log = "/dev/null" not in details.log_patterns
    return task.state == "CANCELLED" and bool(got_a_node) and seconds <= 3 and has_a_log


def _remarks(
    task: Status, usage: Usage | None, details: JobDetails, found: list[logs.Log], search: Search
) -> list[str]:
    if not found and task.state == "FAILED" and details.log_while_running:
        search.add(
            "log-not-writable", f"{details.log_while_running} does not exist", "the job's log"
        )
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
