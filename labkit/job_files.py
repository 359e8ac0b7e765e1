"""The files that a submitted job leaves on the site: its logs and its results."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labkit.connection import Connection
from labkit.units import MIB

LONGEST_OUTPUT = MIB


@dataclass(frozen=True)
class JobFiles:
    connection: Connection
    there: str  # the folder in which the job runs
    here: Path  # the folder from which it was submitted
    log_patterns: Sequence[str]
    results: Sequence[str]

    def read_logs(self, limit: int) -> str:
        """The last `limit` bytes. With several logs, tail puts each file's name above it."""
        listing = f'for log in {" ".join(self.log_patterns)}; do [ -f "$log" ] && '
        listing += 'printf "%s\\0" "${log#./}"; done | sort --zero-terminated --version-sort'
        tail = f"tail --bytes={limit + 1}"
        reply = self.connection.run(f"{listing} | xargs -0 -r {tail} -- | {tail}", self.there)
        if len(reply.stdout.encode()) <= limit:
            return reply.stdout
        return f"[... only the last {limit:,} bytes are shown ...]\n{reply.stdout[1:]}"

    def fetch_results(self) -> list[str]:
        """Bring back the results that exist, and return the names of those that do not."""
        if not self.results:
            return []
        test = f'for name in {shlex.join(self.results)}; do [ -e "$name" ] || echo "$name"; done'
        missing = self.connection.run(test, self.there).stdout.splitlines()
        self.connection.fetch(self.there, [n for n in self.results if n not in missing], self.here)
        return missing
