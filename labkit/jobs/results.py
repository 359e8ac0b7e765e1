"""Fetch the result files that a job wrote, and none that an earlier job left there."""

import filecmp
import math
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from labkit.connection import Connection
from labkit.errors import CommandFailed
from labkit.files.whole_writes import reporting_failure
from labkit.jobs.notices import tell
from labkit.jobs.receipts import Receipt
from labkit.model.records import job_number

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
    written = [name for name in names if name not in missing]
    here = receipt.here if receipt.here.is_dir() else Path.cwd()  # it may have been renamed
    with _keeping_later_edits(here, written, receipt):
        connection.fetch(receipt.there, written, here)
    if written and here != Path.cwd():
        tell(f"The results of job {receipt.id} are in {here}, from where it was submitted.")
    return missing


@contextmanager
def _keeping_later_edits(here: Path, names: list[str], receipt: Receipt) -> Iterator[None]:
    """Results replace files. One that was changed after the submission is kept beside them."""
    copies = {}
    for file in (here / name for name in names if Path(receipt.there) != here):
        if file.is_file() and file.stat().st_mtime > (receipt.local_time or math.inf):
            copy = file.with_name(f"{file.name}.before-{job_number(receipt.id)}")
            with reporting_failure(copy):
                if not copy.exists():
                    copies[file] = Path(shutil.copy2(file, copy))
    try:
        yield
    finally:
        for file, copy in copies.items():
            if filecmp.cmp(file, copy, shallow=False):
                copy.unlink()
            else:
                tell(f"{file.name} had changed since you submitted. That version is now {copy}")
