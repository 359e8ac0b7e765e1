"""Find a job's logs on the site, and read them.

The scheduler gives their names as shell patterns, because a part of a name may be known only to
the node. The patterns are in a job's receipt, and in its `JobDetails`.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from labkit.errors import BadInput
from labkit.jobs.receipts import Receipt, find_receipt
from labkit.jobs.session import Session
from labkit.model.units import MIB

LONGEST_OUTPUT = MIB
PIECE = 4 * MIB
MOST_LOGS = 4


@dataclass(frozen=True)
class Log:
    """A log file that exists on the site."""

    path: str
    size: int

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def longer_than(self, size: int | None) -> bool:
        return size is not None and self.size > size


def _listing(patterns: Sequence[str]) -> str:
    """A command that prints the path of each readable log, with a NUL after each."""
    return (
        f'for log in {" ".join(patterns)}; do if [ -f "$log" ] && [ -r "$log" ]; '
        'then printf "%s\\0" "${log#./}"; fi; done'
    )


def in_the_receipt(session: Session, job_id: str) -> list[str]:
    """The patterns from a job's receipt, if it has one, as whole paths."""
    try:
        receipt = find_receipt(session.site, job_id)
    except BadInput:
        return []
    there = shlex.quote(receipt.there)
    start = there if receipt.there.startswith("/") else f"~/{there}"
    return [
        each if each.lstrip("'")[0] == "/" else f"{start}/{each}" for each in receipt.log_patterns
    ]


def find(session: Session, patterns: Sequence[str]) -> list[Log]:
    """The first few logs that match the patterns."""
    sizes = 'xargs -0 -r stat -L --printf "%s %n\\0" --'
    reply = session.output_of(f"{_listing(patterns)} | {sizes}")
    rows = (row.partition(" ") for row in reply.split("\0") if row)
    return list(dict.fromkeys(Log(path, int(size)) for size, _, path in rows))[:MOST_LOGS]


def pieces(session: Session, log: Log, last_bytes: int | None = None) -> Iterator[str]:
    """Read a log, or only its last bytes, in pieces that fit in memory."""
    first = max(0, log.size - last_bytes) if last_bytes else 0
    # tail jumps straight to its place in the file, so the whole log takes linear time.
    for start in range(first, log.size, PIECE):
        yield session.output_of(
            f"tail -c +{start + 1} -- {shlex.quote(log.path)} | head -c {PIECE}"
        )


def last_lines(session: Session, log: Log, lines: int, most_bytes: int) -> str:
    """The end of one log."""
    return session.output_of(f"tail -c {most_bytes} -- {shlex.quote(log.path)} | tail -n {lines}")


def output(session: Session, receipt: Receipt, limit: int) -> str:
    """The last `limit` bytes of all of a job's logs. If there are several, each has a heading."""
    in_order = f"{_listing(receipt.log_patterns)} | sort --zero-terminated --version-sort"
    tail = f"tail --bytes={limit + 1}"
    text = session.connection.run(
        f"{in_order} | xargs -0 -r {tail} -- | {tail}", receipt.there
    ).stdout
    if len(text.encode()) <= limit:
        return text
    return f"[... only the last {limit:,} bytes are shown ...]\n{text[1:]}"
