"""Notice when sending a file would change the input of a job that has not started yet.

The scheduler keeps a copy of a job's script, but not of the files that the script reads.
"""

import hashlib
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from labkit.jobs.receipts import Receipt


def inputs_among(names: Sequence[str], receipt: Receipt) -> list[str]:
    """The parts of these files and folders that a job listed, or that its script names."""
    found = []
    for name in map(PurePosixPath, names):
        for listed in map(PurePosixPath, receipt.inputs):
            if listed.is_relative_to(name) or name.is_relative_to(listed):
                found.append(max(str(name), str(listed), key=len))
        if re.search(rf"(?m)^(?!#).*(?<![\w.-]){re.escape(str(name))}(?![\w.-])", receipt.script):
            found.append(str(name))
    return list(dict.fromkeys(found))


def files_that_differ(names: Sequence[str], output_of: Callable[[str], str]) -> Iterator[str]:
    """The files below these names that the site has too, but with other contents."""
    paths = shlex.join(f"./{name}" for name in names)
    reply = output_of(f"find -L {paths} -type f -exec sha256sum {{}} + 2>/dev/null || true")
    for digest, name in re.findall(r"(?m)^(\w{64})  \./(.+)", reply):
        with suppress(OSError), Path(name).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                yield name
