"""Find the job that a student submitted by hand for a lab exercise, and read what it wrote."""

import base64
import shlex
from collections.abc import Callable, Sequence

from labkit.errors import BadInput
from labkit.jobs.polling import Poller, backing_off
from labkit.jobs.session import Session
from labkit.model.lab_record import LONGEST_RESULT, MOST_FILES, MOST_TASKS, JobRecord
from labkit.model.records import ENDED_STATES, Status, job_number

IDS_IN_A_QUERY = 500


def latest_job_named(
    session: Session, name: str, timeout: float, meanwhile: Callable[[list[Status]], None]
) -> list[JobRecord]:
    """The user's latest job of this name, with an entry for each task if it is an array.

    This waits up to `timeout` seconds for the job to end, and for accounting to hear of that.
    After each poll that finds it unfinished, `meanwhile` is given its entries in the queue.
    """

    def ask() -> tuple[list[Status], list[JobRecord]]:
        queued = [task for task in session.queue() if task.name == name]
        return queued, session.ask(session.scheduler.jobs_named(name))

    tasks: list[JobRecord] = []
    for queued, recorded in Poller(ask, backing_off(session.site.poll_seconds)).answers(timeout):
        # The queue knows a new job first. Ids can start again from 1, so the time comes first.
        moments = [(each.submitted, job_number(each.id)) for each in queued or recorded]
        _, number = max(moments, default=("", None))
        tasks = [task for task in recorded if job_number(task.id) == number]
        queued = [task for task in queued if job_number(task.id) == number]
        if _is_settled(queued, tasks):
            break
        meanwhile(queued)
    return sorted(tasks, key=lambda task: (len(task.id), task.id))[:MOST_TASKS]


def _is_settled(queued: list[Status], recorded: list[JobRecord]) -> bool:
    """Whether a job has ended, and accounting has the end of each of its tasks and steps."""
    states = {task.state for task in recorded}
    states |= {step.state for task in recorded for step in task.steps}
    completed = {task.id for task in queued if task.state == "COMPLETED"}
    return (
        all(task.ended for task in queued)
        and states <= ENDED_STATES
        and completed <= {task.id for task in recorded}
        and bool(recorded or not queued)
    )


def id_in_the_queue(session: Session, name: str) -> str:
    """The id of the user's latest job of this name, or "" if the queue has forgotten them all."""
    return max(((t.submitted, t.id) for t in session.queue() if t.name == name), default=("", ""))[
        1
    ]


def read_results(session: Session, patterns: Sequence[str], job_id: str) -> dict[str, str]:
    """The end of each file in the work folder that matches a pattern.

    In a pattern, `*` is any text, and `%j` is the number of the job, or of its array.
    """
    patterns = [pattern.replace("%j", str(job_number(job_id))) for pattern in patterns]
    words = " ".join("*".join(map(shlex.quote, pattern.split("*"))) for pattern in patterns)
    reply = session.output_of(
        f'left={MOST_FILES}; for file in {words}; do if [ -f "$file" ] && [ -r "$file" ] && '
        f'(( left-- > 0 )); then printf "%s\\0" "$file"; tail -c {LONGEST_RESULT} -- "$file" | '
        'base64; printf "\\0"; fi; done',
        session.folders.current(claim=False),
    )
    fields = reply.split("\0")
    return {
        name: base64.b64decode(text).decode(errors="replace")
        for name, text in zip(fields[::2], fields[1::2], strict=False)
    }


def anyones_jobs(session: Session, ids: Sequence[str]) -> list[JobRecord]:
    """What accounting says of these jobs, whoever ran them. An invalid id is skipped."""
    wanted = sorted({job_id for job_id in ids if _is_an_id(session, job_id)})
    found = []
    for start in range(0, len(wanted), IDS_IN_A_QUERY):
        found += session.ask(session.scheduler.job_records(wanted[start : start + IDS_IN_A_QUERY]))
    return found


def _is_an_id(session: Session, job_id: str) -> bool:
    try:
        return session.scheduler.check_id(job_id) == job_id
    except BadInput:
        return False
