"""Gather a job's figures from sacct, and from sstat while it runs."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from labkit.advice.usage.efficiency import report_on
from labkit.advice.usage.report import Report
from labkit.errors import CommandFailed
from labkit.jobs import history
from labkit.model.records import ENDED_STATES, Status, Step, Usage, combine
from labkit.schedulers.slurm import accounting, slurm_commands, slurm_replies

if TYPE_CHECKING:
    from labkit.cluster import Cluster

MOST_RUNNING_TASKS = 20  # sstat asks each node of each task


def report_job(cluster: "Cluster", job_id: str) -> Report:
    asked = [cluster.scheduler.accounting_command([job_id])]
    try:
        tasks, statuses = _accounts(cluster, job_id)
    except CommandFailed as error:
        tasks, statuses = [], history.statuses(cluster, job_id)
        why = f"this site's accounts are missing or down: {str(error).splitlines()[-1]}"
    else:
        why = "the accounts have no record of it yet"
    if not tasks:
        state = combine(job_id, statuses).state
        return Report(job_id, state, why_unknown=why, commands=tuple(asked))
    partition = cluster.hardware().partition(tasks[0].partition)
    if cluster.site.scheduler == "pbs":
        return replace(_on_pbs(report_on(job_id, tasks, 1, partition)), commands=tuple(asked))
    if running := [task.own_id for task in tasks if task.state == "RUNNING"][:MOST_RUNNING_TASKS]:
        asked.append(slurm_commands.running_steps(running))
        steps = running_steps(cluster, running)
        tasks = [accounting.with_running_steps(task, steps.get(task.own_id, [])) for task in tasks]
    return replace(
        report_on(job_id, tasks, sample_seconds(cluster), partition), commands=tuple(asked)
    )


def _on_pbs(report: Report) -> Report:
    """PBS does not say how often it measures."""
    remarks = ["PBS measures now and then, and can miss a brief peak."]
    if report.nodes > 1:
        remarks.append("It keeps only the sum over all chunks, so the peak here is their average.")
    return replace(
        report,
        why_unknown=report.why_unknown
        and "the job was too short for PBS to measure, or has not run",
        remarks=(*report.remarks, *(remarks if report.peak_memory_bytes else ())),
    )


def _accounts(cluster: "Cluster", job_id: str) -> tuple[list[Usage], list[Status]]:
    """The accounts hear of a start or an end a moment after the controller does."""
    for attempt in range(6):
        time.sleep(min(attempt * cluster.site.poll_seconds, 2))
        tasks = cluster.accounting(job_id)
        statuses = history.statuses(cluster, job_id, tasks)
        started = {(status.id, status.state) for status in statuses if status.state in _SETTLED}
        if tasks and started <= {(task.id, task.state) for task in tasks if _is_whole(task)}:
            break
    return tasks, statuses


_SETTLED = {"RUNNING", *ENDED_STATES} - {"CANCELLED"}  # one cancelled as it waits may get no row


def _is_whole(task: Usage) -> bool:
    return task.state == "RUNNING" or all(step.state != "RUNNING" for step in task.steps)


def running_steps(cluster: "Cluster", own_ids: list[str]) -> dict[str, list[Step]]:
    try:
        return accounting.running_steps(cluster.ask(slurm_commands.running_steps(own_ids)))
    except CommandFailed:  # it ended in this very moment, or is someone else's
        return {}


def sample_seconds(cluster: "Cluster") -> int | None:
    return slurm_replies.sample_seconds(cluster.ask(slurm_commands.CONFIGURATION))
