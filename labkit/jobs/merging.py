"""Merge what the queue and accounting say about jobs. Every view of a job goes through here.

The queue is always up to date, but forgets a job some minutes after its end, and an array one task
at a time. Accounting keeps every job, but hears of each change a moment later.
"""

import math
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from labkit.errors import CommandFailed
from labkit.model.records import (
    Status,
    indices_in,
    job_number,
    narrowed,
    tasks_by_job,
    tasks_in,
)
from labkit.schedulers.interface import Query, Scheduler

LOST_AFTER = 5  # replies in a row that do not know the job
QUEUE_KEEPS = 240  # seconds for which an ended job surely stays listed. Slurm's default is 300.
MOST_REMEMBERED = 200  # ended jobs, so that a dashboard which is left open does not grow for ever


def merge(
    queued: Sequence[Status], recorded: Sequence[Status], remembered: Sequence[Status] = ()
) -> list[Status]:
    """One job, or each of an array's tasks once and in order.

    Where they disagree, the queue is right, then accounting, and last what earlier replies said.
    """
    # squeue shows no exit codes.
    codes = {(task.id, task.state): task.exit_code for task in recorded if task.ended}
    tasks = [
        replace(task, exit_code=codes[task.id, task.state])
        if task.exit_code is None and (task.id, task.state) in codes
        else task
        for task in queued
    ]
    # A task that waits is in the queue, whatever accounting still thinks.
    tasks += _not_among(tasks, [task for task in recorded if task.state != "PENDING" or not queued])
    tasks += _not_among(tasks, remembered)
    # A row under the array's own id is no task. It counts only as the one sign of a cancellation.
    if any(task.state == "CANCELLED" and indices_in(task.id) for task in tasks):
        tasks = [task for task in tasks if indices_in(task.id)]
    return sorted(tasks, key=lambda task: [int(number) for number in re.findall("[0-9]+", task.id)])


def _not_among(known: Sequence[Status], rows: Iterable[Status]) -> list[Status]:
    """What `rows` add to the known rows of the same job.

    Tasks are compared by index, since those that have not started share a row, which shrinks.
    """
    ids = {task.id for task in known}
    if not (rows := [row for row in rows if row.id not in ids]):
        return []
    taken = {index for task in known for index in indices_in(task.id)}
    if not taken and not all(map(_may_be_emptied, known)):  # it is no array
        return []
    added, whole = [], []
    for row in sorted(rows, key=lambda row: tasks_in(row.id)):
        if not (indices := indices_in(row.id)):
            whole = [row]
        elif new := indices - taken:
            added.append(narrowed(row, new))
            taken |= new
    # For a moment, accounting also lists one of an array's rows under the array's own id.
    return added + [row for row in whole if not taken or _may_be_emptied(row)]


def _may_be_emptied(row: Status) -> bool:
    """An array's shared row keeps only the array's id, once its tasks are cancelled one by one."""
    return row.state == "CANCELLED" and not row.nodes


class KnownJobs:
    """A user's jobs, built up from one reply of the queue after another.

    It remembers what has ended, so accounting is asked only when the replies leave a gap.
    """

    def __init__(
        self, ask: Callable[[Query[list[Status]]], list[Status]], scheduler: Scheduler
    ) -> None:
        self._jobs: dict[str, list[Status]] = {}  # each job's tasks
        self._ask = ask
        self._scheduler = scheduler
        self._misses: dict[str, int] = {}
        self._picked_up: set[str] = set()
        self._updated_at = -math.inf
        self._looks_back = False

    def expect(self, job: Status) -> None:
        """Add a job that was submitted or picked up. An older job with its id is dropped."""
        known = self._jobs.get(job.id, [])
        if not known or "" < max(task.submitted for task in known) < job.submitted:
            self._jobs[job.id] = [job]
        elif any(task.ended for task in known):  # what is remembered lacks their exit codes
            self._picked_up.add(job.id)

    def look_back(self) -> None:
        """Also find the jobs that came and went unseen: next time, and after each long pause."""
        self._looks_back, self._updated_at = True, -math.inf

    def update(self, queue: Sequence[Status]) -> list[Status]:
        """Take in a reply of the queue, and return all the known tasks, the newest job last."""
        queued = tasks_by_job(queue)
        after_a_pause = time.monotonic() - self._updated_at > QUEUE_KEEPS
        self._updated_at = time.monotonic()
        lately = self._scheduler.ended_lately() if self._looks_back and after_a_pause else None
        found = (lately and self._recorded(lately)) or {}
        ids = sorted({*self._jobs, *queued, *found}, key=job_number)
        gaps = [i for i in ids if self._has_a_gap(i, queued.get(i, []), found.get(i, []))]
        recorded = self._recorded(self._scheduler.recorded_states(gaps)) if gaps else {}
        # Slurm keeps no record of a single task that is cancelled as it waits. So that is what
        # became of a waiting task which is gone, unless it may have run and been forgotten.
        none_ran_unseen = recorded is not None or not after_a_pause
        found |= recorded or {}
        for job_id in ids:
            self._update(job_id, queued.get(job_id, []), found.get(job_id, []), none_ran_unseen)
        self._picked_up.clear()
        tasks = [task for job_id in ids for task in self._jobs[job_id]]
        self._forget_the_oldest(but=set(queued))
        return tasks

    def _recorded(self, query: Query[list[Status]]) -> dict[str, list[Status]] | None:
        try:
            return tasks_by_job(self._ask(query))
        except CommandFailed:  # not every site keeps accounting records
            return None

    def _has_a_gap(self, job_id: str, queued: list[Status], found: list[Status]) -> bool:
        """Whether accounting may know something about this job that is still missing."""
        known, heard = self._jobs.get(job_id, []), [*queued, *found]
        live = [task for task in known if not task.ended]
        if job_id in self._picked_up or _not_among(heard, live):  # it left with its end unseen
            return True
        # An array may have lost tasks before it was first seen. Its end brings their exit codes.
        has_just_ended = bool(live) and all(task.ended for task in heard)
        return _is_array(heard) and (not _is_array(known) or has_just_ended)

    def _update(
        self, job_id: str, queued: list[Status], recorded: list[Status], none_ran_unseen: bool
    ) -> None:
        known = self._jobs.get(job_id, [])
        if not (queued or recorded) and all(task.ended for task in known):
            return
        if none_ran_unseen and (queued or recorded):
            known = [task for task in known if task.state != "PENDING"]
        tasks = merge(queued, recorded, known)
        in_the_queue = {task.id for task in queued}
        missing = {task.id for task in tasks if not task.ended} - in_the_queue
        misses = self._misses.pop(job_id, 0) + 1
        if missing and misses < LOST_AFTER:
            self._misses[job_id] = misses
        elif missing:
            tasks = [replace(t, state="LOST") if t.id in missing else t for t in tasks]
        self._jobs[job_id] = _with_end_times(tasks, known)

    def _forget_the_oldest(self, but: set[str]) -> None:
        ended = [
            i for i, tasks in self._jobs.items() if i not in but and all(t.ended for t in tasks)
        ]
        ended.sort(key=lambda job_id: max(task.end for task in self._jobs[job_id]))
        for job_id in ended[:-MOST_REMEMBERED]:
            del self._jobs[job_id]


def _is_array(tasks: Sequence[Status]) -> bool:
    return any(indices_in(task.id) for task in tasks)


def _with_end_times(tasks: list[Status], known: list[Status]) -> list[Status]:
    """Where the scheduler gives no time for an end, take the moment at which it was first seen."""
    ends, now = {task.id: task.end for task in known}, time.strftime("%FT%T", time.gmtime())
    return [replace(t, end=ends.get(t.id) or now) if t.ended and not t.end else t for t in tasks]
