"""Read and write PBS's sizes, durations and `select` chunks.

A chunk is a set of resources that must be on one node. Each function that reads a value returns
None if qsub would refuse it.
"""

import re

from labkit.model import units

Chunk = tuple[int, dict[str, str]]  # the number of chunks, and the resources of each


def size(text: str) -> int | None:
    """Read a size such as 4gb, and return it in bytes.

    The units are powers of 1024. A number with no unit is bytes, and w means words of 8 bytes.
    """
    if not (found := re.fullmatch(r"([0-9]{1,18})([kmgtp]?)([bw]?)", text.lower())):
        return None
    unit: int = 1024 ** " kmgtp".index(found[2] or " ")
    return int(found[1]) * unit * (8 if found[3] == "w" else 1)


def format_size(size: int) -> str:
    """Write a number of bytes as qsub accepts it, such as 500mb or 4gb."""
    return f"{units.format_memory(size).lower()}b"


def seconds(text: str) -> int | None:
    """Read a duration, [[HH:]MM:]SS, and return it in seconds.

    Unlike in Slurm, a bare number is seconds, and there are no days: two days are 48:00:00.
    """
    if not (found := re.fullmatch(r"([0-9]{1,9}(?::[0-9]{1,9}){0,2})(\.[0-9]+)?", text)):
        return None
    return sum(int(part) * 60**place for place, part in enumerate(reversed(found[1].split(":"))))


def format_duration(seconds: int) -> str:
    """Write a number of seconds as HH:MM:SS."""
    return f"{seconds // units.HOUR:02}:{seconds // units.MINUTE % 60:02}:{seconds % 60:02}"


def count(text: str) -> int | None:
    """Read a whole number of 0 or more."""
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


def chunks(select: str) -> list[Chunk] | None:
    """Split a value of `select` into its kinds of chunk.

    For example, 2:ncpus=4:mem=1gb+ngpus=1 is two chunks of one kind and one chunk of another.
    """
    found = []
    for parts in (chunk.split(":") for chunk in select.split("+")):
        many = count(parts.pop(0)) if count(parts[0]) is not None else 1
        if not many or not all(re.fullmatch(r"[A-Za-z][\w-]*=.+", part) for part in parts):
            return None
        found.append((many, dict(part.split("=", 1) for part in parts)))
    return found
