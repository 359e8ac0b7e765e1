"""The queue as a student reads it: a line for each job or whole array, in plain words."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from labkit.advice.explain.causes import causes_in_reply
from labkit.display import cards
from labkit.model.records import (
    FAILED_STATES,
    Status,
    combine,
    job_number,
    tasks_by_job,
    tasks_by_state,
)
from labkit.text import printable


@dataclass(frozen=True)
class JobLine:
    """One job or whole array, as the dashboard shows it."""

    id: str
    name: str
    state: str
    why: str  # where it runs, why it waits, or what ended it
    tasks: dict[str, int]  # how many are in each state; empty unless it is an array
    ended: bool

    @property
    def counts(self) -> str:
        return counts_in_words(self.tasks)

    def html(self) -> str:
        heading = f"<b>{self.id}</b> {escape(printable(self.name[:80]))}"
        state = f"<b>{escape(self.state)}</b> {cards.with_code(printable(self.why))}"
        parts = [f"<div>{heading}</div><div>{state}</div>", self._strip() if self.tasks else ""]
        return cards.card(cards.state_colour(self.state), *parts)

    def _strip(self) -> str:
        """A bar with a colour for each state, so that a thousand tasks fit on one line."""
        pieces = "".join(
            f'<span style="flex:{count} 0 3px; background:{cards.state_colour(state)}"></span>'
            for state, count in self.tasks.items()
        )
        style = "display:flex; height:8px; max-width:300px; margin:3px 0"
        return f'<div aria-hidden="true" style="{style}">{pieces}</div>{escape(self.counts)}'


def job_lines(statuses: Iterable[Status]) -> list[JobLine]:
    """A line for each job or whole array, the newest first."""
    jobs = tasks_by_job(statuses)
    return [_line(job_id, jobs[job_id]) for job_id in sorted(jobs, key=job_number, reverse=True)]


def _line(job_id: str, tasks: list[Status]) -> JobLine:
    whole = combine(job_id, tasks)
    counts = {} if all(task.id == job_id for task in tasks) else tasks_by_state(tasks)
    where = "" if counts or whole.ended or not whole.nodes else f"on {whole.nodes}"
    why = where or _in_plain_words(whole.state, whole.reason)
    return JobLine(job_id, whole.name, whole.state, why, counts, whole.ended)


def counts_in_words(states: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in states.items())


@functools.lru_cache(maxsize=256)
def _in_plain_words(state: str, reason: str) -> str:
    if state == "PENDING":
        causes = causes_in_reply(f"JobState=PENDING Reason={reason or 'None'}")
        return causes[0].message if causes else f"The reason given is: {reason}"
    if state == "LOST":
        return "The scheduler has no record of how it ended."
    causes = causes_in_reply(how_it_ended(state, reason)) if state in FAILED_STATES else []
    return causes[0].message if causes else ""


def how_it_ended(state: str, reason: str) -> str:
    """A job's end, in the words that the rules look for.

    An ended job keeps the reason for which it once waited. Only one such reason says why it ended.
    """
    return f"JobState={state}" + f" Reason={reason}" * (reason == "DependencyNeverSatisfied")
