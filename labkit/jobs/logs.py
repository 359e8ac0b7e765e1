"""Find the logs of a job that is known only by its id, and read them a piece at a time."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from labkit.model.records import Usage
from labkit.model.units import MIB
from labkit.schedulers.slurm import slurm_commands

if TYPE_CHECKING:
    from labkit.cluster import Cluster

PIECE = 4 * MIB
MOST_LOGS = 4


@dataclass(frozen=True)
class Log:
    path: str
    size: int

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def longer_than(self, size: int | None) -> bool:
        return size is not None and self.size > size


def patterns(
    cluster: "Cluster", task_id: str, details: dict[str, str], usage: Usage | None
) -> list[str]:
    if details:
        return cluster.scheduler.logs_in_details(details)
    if usage is None or usage.select:
        return []
    # The accounts keep the job's folder, and not its logs' names.
    folder = cluster.ask(slurm_commands.work_folder(task_id)).partition("\n")[0]
    return slurm_commands.likely_logs(folder, {task_id, usage.own_id}) if folder else []


def find(cluster: "Cluster", names: list[str]) -> list[Log]:
    listing = f'for log in {" ".join(names)}; do if [ -f "$log" ] && [ -r "$log" ]; '
    listing += 'then stat -L --printf "%s %n\\0" -- "$log"; fi; done'
    rows = (row.partition(" ") for row in cluster.ask(listing).split("\0") if row)
    return list(dict.fromkeys(Log(path, int(size)) for size, _, path in rows))[:MOST_LOGS]


def pieces(cluster: "Cluster", log: Log, last_bytes: int | None = None) -> Iterator[str]:
    """tail jumps straight to its place in the file, so the whole takes linear time."""
    first = max(0, log.size - last_bytes) if last_bytes else 0
    for start in range(first, log.size, PIECE):
        yield cluster.ask(f"tail -c +{start + 1} -- {shlex.quote(log.path)} | head -c {PIECE}")
