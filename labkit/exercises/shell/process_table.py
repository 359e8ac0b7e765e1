"""Watch one group of processes through /proc."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_GONE = (FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Process:
    """A process at one moment."""

    parent: int
    state: str  # S is asleep, Z has ended, and R is running
    cpu_seconds: float  # its own, and those of its children that have ended
    memory_bytes: int


class Group:
    """The processes whose group has this leader."""

    def __init__(self, leader: int) -> None:
        self.leader = leader
        self._strangers: set[str] = set()  # each is read only once, which keeps a scan quick

    def process(self, pid: int) -> Process | None:
        """That process, if it exists and belongs to the group."""
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (*_GONE, PermissionError):
            return None
        if not fields or int(fields[2]) != self.leader:
            return None
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        memory = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
        return Process(int(fields[1]), fields[0].decode(), seconds, memory)

    def scan(self) -> dict[int, Process]:
        """All of the group's processes, by id."""
        names = set(filter(str.isdigit, os.listdir("/proc")))  # noqa: PTH208
        self._strangers &= names
        found = {}
        for name in names - self._strangers:
            if process := self.process(int(name)):
                found[int(name)] = process
            else:
                self._strangers.add(name)
        return found

    def is_at_rest(self, processes: dict[int, Process]) -> bool:
        """Whether all of these are asleep, and the group has no others.

        A scan takes time, during which one process may wake another. So this looks twice, and
        compares how often each has been given a CPU.
        """
        if any(process.state not in "STZ" for process in processes.values()):
            return False
        first = [_activity(pid) for pid in processes]
        if self.scan().keys() != processes.keys():
            return False
        return all(first) and first == [_activity(pid) for pid in processes]

    def kill(self) -> None:
        """End the whole group at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.leader, 9)


def _activity(pid: int) -> list[bytes]:
    """A sleeping process's counts of context switches. They are empty for any other process."""
    with suppress(*_GONE):
        status = Path(f"/proc/{pid}/status").read_bytes()
        if re.search(rb"\nState:\s+[STZ]", status):
            return [b"asleep", *re.findall(rb"ctxt_switches:\s+(\d+)", status)]
    return []
