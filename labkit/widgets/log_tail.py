"""The end of a job's log. Once the log is found, reading it again costs Slurm nothing."""

import shlex
from html import escape
from typing import TYPE_CHECKING

from labkit.display import cards
from labkit.jobs import history, logs

if TYPE_CHECKING:
    from labkit.cluster import Cluster

LINES, MOST_BYTES = 15, 4000


class LogTail:
    def __init__(self, cluster: "Cluster", job_id: str) -> None:
        self._cluster = cluster
        usages = history.usages(cluster, job_id)
        tasks = history.statuses(cluster, job_id, usages.values())
        started = [task for task in tasks if task.state != "PENDING"]
        self._id = history.most_telling(started or tasks)[0].id
        details = history.details(cluster, self._id)
        self._patterns = logs.patterns(cluster, self._id, details, usages.get(self._id))

    def html(self) -> str:
        parts = []
        for log in logs.find(self._cluster, self._patterns):
            path = shlex.quote(log.path)
            text = self._cluster.ask(f"tail -c {MOST_BYTES} -- {path} | tail -n {LINES}")
            shown = cards.commands_run([f"tail -n {LINES} {shlex.quote(log.name)}"])
            parts += [shown, cards.preformatted(text or "(nothing yet)")]
        none = "<div>No log was found. A job writes none until it starts.</div>"
        return cards.card(cards.GREY, f"<b>Job {escape(self._id)}</b>", *(parts or [none]))
