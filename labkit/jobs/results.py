"""The files that a submitted job leaves on the site: its logs and its results."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labkit.connection import Connection
from labkit.errors import CommandFailed
from labkit.model.units import MIB

LONGEST_OUTPUT = MIB

_ABSENT = "absent"
# NFS may show a file's old size and time until the file is opened, which is all that head does.
_FINGERPRINTS = """\
for name in {names}; do
    printf 'labkit-result: '
    [ -e "./$name" ] || {{ echo {absent}; continue; }}
    find -L "./$name" -type f -exec head -qc0 {{}} + 2>/dev/null
    find -L "./$name" -printf '%C@ %s %p\\n' 2>/dev/null | LC_ALL=C sort | cksum
done
"""


def fingerprints_command(names: Sequence[str]) -> str:
    """Prints a line for each file or folder, which changes whenever it is written."""
    return _FINGERPRINTS.format(names=shlex.join(names), absent=_ABSENT) if names else ""


def fingerprints_in(reply: str) -> list[str]:
    return re.findall(r"(?m)^labkit-result: (.+)", reply)


@dataclass(frozen=True)
class JobFiles:
    connection: Connection
    there: str  # the folder in which the job runs
    here: Path  # the folder from which it was submitted
    log_patterns: Sequence[str]
    results: Sequence[str]
    earlier_results: Sequence[str] = ()  # their fingerprints before the job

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
        """Bring back the results that the job wrote, and return the names of the others."""
        if not self.results:
            return []
        reply = self.connection.run(fingerprints_command(self.results), self.there)
        if len(now := fingerprints_in(reply.stdout)) != len(self.results):
            raise CommandFailed(f"Cannot look for the results in {self.there}:\n{reply.stderr}")
        before = dict(zip(self.results, self.earlier_results, strict=False))
        missing = [
            name
            for name, fingerprint in zip(self.results, now, strict=True)
            if fingerprint in (_ABSENT, before.get(name))
        ]
        self.connection.fetch(self.there, [n for n in self.results if n not in missing], self.here)
        return missing
