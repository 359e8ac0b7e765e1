"""Compare what a job used with what it asked for, and suggest what to ask for next time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from labkit.advice.explain.explanation import WENT_ON
from labkit.advice.explain.queue_in_words import counts_in_words
from labkit.advice.usage import headroom
from labkit.advice.usage.report import Report
from labkit.model import units
from labkit.model.peaks import (
    MEMORY_HEADROOM,
    finished,
    memory_to_try,
    peaks_on_a_node,
    ran_out_of_memory,
    requested_on_a_node,
    within_a_node,
)
from labkit.model.records import ENDED_STATES, Partition, Status, Usage, tasks_by_state
from labkit.text import counted

# Slurm takes its first sample as a step starts, while the program is still loading. For a job that
# ended before the second sample, a peak below this size therefore tells us nothing.
BARELY_STARTED = 64 * units.MIB


def report_on(
    job_id: str, tasks: Sequence[Usage], sample_seconds: int | None, partition: Partition | None
) -> Report:
    """Build the usage report for a job from its accounting records.

    `tasks` holds one job, or all the tasks of an array. `sample_seconds` is how often the site
    measures a job's memory, or None if it never does.
    """
    started = [task for task in tasks if task.steps or task.elapsed_seconds]
    first = (started or tasks)[0]
    report = Report(
        id=job_id,
        state=state_in_words(tasks),
        tasks=tuple(tasks),
        cpus=first.cpus,
        nodes=first.nodes,
        requested_memory_bytes=requested_on_a_node(first),
        time_limit_seconds=first.time_limit_seconds,
    )
    if not started:
        return replace(report, why_unknown="the job has not run")
    sampled = [task for task in started if _was_sampled(task, sample_seconds)]
    report = replace(
        report,
        elapsed_seconds=max(task.elapsed_seconds for task in started),
        cpu_efficiency=_cpu_efficiency(started),
        peak_memory_bytes=max((max(peaks_on_a_node(task)) for task in sampled), default=None),
        suggested_memory_bytes=_memory_to_ask(started, sampled, partition),
        suggested_time_seconds=_time_to_ask(started, partition),
    )
    if report.cpu_efficiency is None or report.peak_memory_bytes is None:
        report = replace(report, why_unknown=_why_unknown(started, sample_seconds))
    return replace(report, remarks=tuple(_remarks(report, started, sample_seconds)))


def state_in_words(tasks: Sequence[Status | Usage]) -> str:
    """The state of a job, or how many of its tasks are in each state if they differ."""
    states = tasks_by_state(tasks)
    return tasks[0].state if len(states) == 1 else counts_in_words(states)


def allowing_for_the_cache(report: Report) -> Report:
    """Correct a report whose peak may include Linux's copies of files.

    Those copies grow until they fill the request, and give way when the program needs the room.
    So such a peak is no reason to ask for more, unless the job was killed.
    """
    if not report.peak_memory_bytes or any(map(ran_out_of_memory, report.tasks)):
        return report
    remark = (
        "On this site the peak can include the page cache: copies of the files that the job read "
        "or wrote. If those are large, it needs less. `/usr/bin/time -v PROGRAM` shows its peak."
    )
    suggested = report.suggested_memory_bytes
    if suggested and suggested > (report.requested_memory_bytes or suggested):
        suggested = report.requested_memory_bytes
    return replace(report, suggested_memory_bytes=suggested, remarks=(*report.remarks, remark))


def _was_sampled(task: Usage, sample_seconds: int | None) -> bool:
    peak = task.peak_memory_bytes or 0
    return peak > (0 if task.elapsed_seconds > (sample_seconds or 0) else BARELY_STARTED)


def _why_unknown(tasks: list[Usage], sample_seconds: int | None) -> str:
    if sample_seconds is None:
        return "this site does not measure it"
    if max(task.elapsed_seconds for task in tasks) <= 2 * sample_seconds + 1:
        return f"too short to measure: Slurm looks every {sample_seconds} s"
    return "Slurm has recorded no figure for it"


def _cpu_efficiency(tasks: list[Usage]) -> float | None:
    measured = [task for task in tasks if task.cpu_efficiency is not None]
    held = sum(task.elapsed_seconds * task.cpus for task in measured)
    return sum(task.cpu_seconds or 0 for task in measured) / held if held else None


def _memory_to_ask(
    tasks: list[Usage], sampled: list[Usage], partition: Partition | None
) -> int | None:
    """Suggest the memory for the next run, or return None if there is nothing to suggest.

    A job that stopped early may not have reached its peak, so it never leads to a smaller request.
    """
    if killed := [task for task in tasks if ran_out_of_memory(task)]:
        return memory_to_try(killed, partition)
    if not sampled or not all(map(finished, tasks)):
        return None
    needs = []
    for task in sampled:
        script, steps = peaks_on_a_node(task)
        both = MEMORY_HEADROOM * (script + steps)  # if the two peaks came at once
        both = min(both, requested_on_a_node(task) or both)
        needs += [MEMORY_HEADROOM * max(script, steps), both]
    return within_a_node(headroom.round_memory(max(needs)), partition)


def _time_to_ask(tasks: list[Usage], partition: Partition | None) -> int | None:
    longest = max(task.elapsed_seconds for task in tasks)
    most = partition.max_time_seconds if partition else None
    if late := [task for task in tasks if task.state == "TIMEOUT"]:
        limit = late[0].time_limit_seconds or longest
        seconds = None if most and limit >= most else headroom.round_time(2 * limit)
    elif all(map(finished, tasks)):
        seconds = headroom.round_time(headroom.TIME_HEADROOM * longest + 30)
    else:
        seconds = None
    return seconds and min(seconds, most or seconds)


def _remarks(report: Report, tasks: list[Usage], sample_seconds: int | None) -> Iterator[str]:
    if len(report.tasks) > 1:
        yield f"Memory and time are the largest among {counted(len(tasks), 'task')} that ran."
    if was_killed := any(map(ran_out_of_memory, tasks)):
        yield "It was killed for its memory, so its true peak is higher. " + (
            "If the request below is killed too, double it. "
            "`labkit right-size SCRIPT` goes on until the job fits, and then trims the request."
            if report.suggested_memory_bytes
            else "No node of its partition has more: work in smaller chunks."
        )
    elif any(task.state == "TIMEOUT" for task in tasks):
        yield f"It ran out of time. It needs more, unless it hung: see `labkit explain {report.id}`"
    elif any(task.state not in ENDED_STATES for task in report.tasks):
        yield "These are the figures so far. Ask again after its end, for a better request."
    elif any(task.state != "COMPLETED" for task in tasks):
        yield f"It stopped early, so nothing is suggested. To see why: `labkit explain {report.id}`"
    elif not all(map(finished, tasks)):
        yield f"{WENT_ON} To see what: `labkit explain {report.id}`"
    script, steps = max(map(peaks_on_a_node, tasks), key=min)
    if min(script, steps) > BARELY_STARTED:
        yield (
            f"The script itself peaked at {units.describe_memory(script)}, and its steps at "
            f"{units.describe_memory(steps)}. If they ran side by side, it needs their sum."
        )
    busy = None if was_killed else report.cpu_efficiency
    if report.cpus > 1 and busy is not None and busy < 0.6:
        yield (
            f"On average {busy * report.cpus:.1f} of {report.cpus} CPUs were "
            "busy. Ask for fewer, or check that the program is told to use them all."
        )
    if report.peak_memory_bytes and sample_seconds and sample_seconds > 1:
        yield f"Slurm looks every {sample_seconds} s, and can miss a briefer peak."
