"""Gather a job's figures for `labkit report`: from accounting, and live while the job runs."""

from collections.abc import Sequence
from dataclasses import replace

from labkit.advice.usage.efficiency import allowing_for_the_cache, report_on, state_in_words
from labkit.advice.usage.report import Report
from labkit.errors import CommandFailed
from labkit.jobs.history import History, look_up_when_recorded
from labkit.jobs.session import Session
from labkit.model.records import Step, Usage
from labkit.model.replies import Settings
from labkit.schedulers.interface import Query, Scheduler

MOST_RUNNING_TASKS = 20  # sstat asks each node of each task


def report_job(session: Session, job_id: str) -> Report:
    """What a job used beside what it asked for, and a better request."""
    scheduler = session.scheduler
    job, asked = look_up_when_recorded(session, job_id), [scheduler.accounting([job_id]).command]
    state = state_in_words(job.tasks)
    if not job.usages:
        why = "accounting has no record of it yet"
        if job.accounting_error:
            last_line = job.accounting_error.splitlines()[-1]
            why = f"this site's accounting is missing or down: {last_line}"
        return Report(job_id, state, why_unknown=why, commands=tuple(asked))
    tasks = _usage_of_each_task(job)
    running = [task.own_id for task in tasks if task.state == "RUNNING" and task.own_id][
        :MOST_RUNNING_TASKS
    ]
    if running and (query := scheduler.running_steps(running)):
        asked.append(query.command)
        steps = running_steps(session, query)
        tasks = [with_running_steps(task, steps.get(task.own_id, [])) for task in tasks]
    settings = session.ask(scheduler.settings())
    partition = session.hardware().partition(next(iter(job.usages.values())).partition)
    report = _with_caveats(report_on(job_id, tasks, settings.sample_seconds, partition), settings)
    report = allowing_for_the_cache(report) if settings.peak_may_include_cache else report
    lines = better_request(report, scheduler)
    return replace(report, state=state, lines=lines, commands=tuple(asked))


def _usage_of_each_task(job: History) -> list[Usage]:
    """Accounting's figures, with empty ones for the tasks of which it has not heard yet."""
    known = [job.usages[task.id] for task in job.tasks if task.id in job.usages]
    others = (task for task in job.tasks if task.id not in job.usages)
    return known + [Usage(task.id, task.state, 0, 0, None, None, None) for task in others]


def better_request(report: Report, scheduler: Scheduler) -> list[str]:
    """The directives for a report's suggested memory and time, to paste into the script."""
    memory, seconds = report.suggested_memory_bytes, report.suggested_time_seconds
    return scheduler.request_lines(report.tasks[0], memory, seconds)


def running_steps(session: Session, query: Query[dict[str, list[Step]]]) -> dict[str, list[Step]]:
    """The answer to `Scheduler.running_steps`, or no steps if the job cannot be measured."""
    try:
        return session.ask(query)
    except CommandFailed:  # it ended in this very moment, or is someone else's
        return {}


def with_running_steps(job: Usage, running: Sequence[Step]) -> Usage:
    """Fill in live figures, since accounting has a step's figures only once the step has ended."""
    now = {step.name: step for step in running}

    def updated(step: Step) -> Step:
        live = now.get(step.name, step)
        return replace(
            step,
            tasks=live.tasks,
            cpu_seconds=live.cpu_seconds,
            largest_task_bytes=live.largest_task_bytes,
            memory_bytes=max(live.memory_bytes, live.largest_task_bytes),
        )

    return job.with_steps(map(updated, job.steps))


def _with_caveats(report: Report, settings: Settings) -> Report:
    """Add what the scheduler says about its own way of measuring."""
    caveats = [settings.remark_on_peaks, settings.remark_on_several_nodes * (report.nodes > 1)]
    return replace(
        report,
        why_unknown=report.why_unknown and (settings.why_unmeasured or report.why_unknown),
        remarks=(*report.remarks, *(text for text in caveats if text and report.peak_memory_bytes)),
    )
