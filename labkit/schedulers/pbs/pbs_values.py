"""PBS's sizes, durations and `select` chunks. None is what qsub would refuse."""

import re

from labkit.model import units

Chunk = tuple[int, dict[str, str]]  # how many, and what each has


def size(text: str) -> int | None:
    """Units are binary, a word is 8 bytes, and a bare number is bytes."""
    if not (found := re.fullmatch(r"([0-9]{1,18})([kmgtp]?)([bw]?)", text.lower())):
        return None
    unit: int = 1024 ** " kmgtp".index(found[2] or " ")
    return int(found[1]) * unit * (8 if found[3] == "w" else 1)


def format_size(size: int) -> str:
    return f"{units.format_memory(size).lower()}b"


def seconds(text: str) -> int | None:
    """[[HH:]MM:]SS, so a bare number is seconds. There are no days: hours go past 24."""
    if not (found := re.fullmatch(r"([0-9]{1,9}(?::[0-9]{1,9}){0,2})(\.[0-9]+)?", text)):
        return None
    return sum(int(part) * 60**place for place, part in enumerate(reversed(found[1].split(":"))))


def format_duration(seconds: int) -> str:
    return f"{seconds // units.HOUR:02}:{seconds // units.MINUTE % 60:02}:{seconds % 60:02}"


def count(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


def chunks(select: str) -> list[Chunk] | None:
    """2:ncpus=4:mem=1gb+ngpus=1 is two chunks of one kind, and one of another."""
    found = []
    for parts in (chunk.split(":") for chunk in select.split("+")):
        many = count(parts.pop(0)) if count(parts[0]) is not None else 1
        if not many or not all(re.fullmatch(r"[A-Za-z][\w-]*=.+", part) for part in parts):
            return None
        found.append((many, dict(part.split("=", 1) for part in parts)))
    return found
