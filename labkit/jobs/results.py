"""Fetch the result files that a job wrote, and none that an earlier job left there."""

import re
import shlex
from collections.abc import Sequence

from labkit.connection import Connection
from labkit.errors import CommandFailed
from labkit.jobs.receipts import Receipt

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
    """A command that prints a line for each file or folder. Writing the file changes its line."""
    return _FINGERPRINTS.format(names=shlex.join(names), absent=_ABSENT) if names else ""


def fingerprints_in(reply: str) -> list[str]:
    """Pick those lines out of a reply."""
    return re.findall(r"(?m)^labkit-result: (.+)", reply)


def fetch_results(connection: Connection, receipt: Receipt) -> list[str]:
    """Bring back the results that the job wrote, and return the names of the others."""
    names = receipt.results
    if not names:
        return []
    reply = connection.run(fingerprints_command(names), receipt.there)
    if len(now := fingerprints_in(reply.stdout)) != len(names):
        raise CommandFailed(f"Cannot look for the results in {receipt.there}:\n{reply.stderr}")
    before = dict(zip(names, receipt.earlier_results, strict=False))
    missing = [
        name
        for name, fingerprint in zip(names, now, strict=True)
        if fingerprint in (_ABSENT, before.get(name))
    ]
    connection.fetch(receipt.there, [name for name in names if name not in missing], receipt.here)
    return missing
