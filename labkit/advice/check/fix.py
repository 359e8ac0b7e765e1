"""Repair a script's file, and say what changed."""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

from labkit.advice.check.for_slurm.repair import repaired
from labkit.display import cards
from labkit.errors import BadInput
from labkit.files.script_files import text_bytes
from labkit.text import printable


@dataclass(frozen=True)
class Repair(cards.Shown):
    """What `labkit check --fix` changed in a file."""

    difference: str  # empty if there was nothing to repair
    original: Path | None  # where the file is kept as it was

    def __str__(self) -> str:
        if self.original is None:
            return "There was nothing that labkit can safely repair."
        return printable(f"{self.difference}\nThe original is kept as {self.original}.")

    def html(self) -> str:
        return cards.card(cards.GREY, cards.preformatted(str(self)))


def fix_script(file: str | Path) -> Repair:
    """Make the safe repairs in a script's file, and keep the original beside it."""
    file = Path(file)
    before = text_bytes(file)
    # Bytes that are not UTF-8, such as an old accent in a comment, pass through unchanged.
    text = before.decode(errors="surrogateescape")
    better = repaired(text)
    if better == text:
        return Repair("", None)
    names = (Path(f"{file}.orig{number or ''}") for number in itertools.count())
    original = next(name for name in names if not name.exists())
    try:
        shutil.copy(file, original)  # with its mode, in case the script is private
        file.write_bytes(better.encode(errors="surrogateescape"))
    except OSError as error:
        raise BadInput(
            f"Cannot write {error.filename or file}: {error.strerror}. "
            "Repair a copy in a folder that you can write to."
        ) from None
    return Repair(_difference(text, better), original)


def _difference(before: str, after: str) -> str:
    """Describe the changes. Invisible ones are said in words, or written out as in \\xa0."""
    said = []
    if before.startswith("\ufeff"):
        said.append("Removed the byte-order mark.")
    if before.count("\r") > after.count("\r"):
        said.append("Changed the line ends to LF.")
    old_lines = before.lstrip("\ufeff").split("\n" if "\n" in before else "\r")
    for number, (old, new) in enumerate(zip(old_lines, after.split("\n"), strict=True), start=1):
        if (old := old.rstrip("\r")) != new:
            said.append(f"Line {number}:\n- {old!r}\n+ {new!r}")
    return "\n".join(said)
