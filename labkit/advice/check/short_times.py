"""Warn of a time limit with two fields, which both schedulers read as minutes and seconds."""

import re
from collections.abc import Iterator

from labkit.advice.check.findings import Finding, note
from labkit.text import counted


def minutes_and_seconds(line: int, limit: str, is_rounded: bool = False) -> Iterator[Finding]:
    """Say what a limit such as 10:00 means, and how to write what it looks like on a clock."""
    if found := re.fullmatch("([0-9]{1,2}):([0-9]{2})", limit):
        first, second = int(found[1]), int(found[2])
        means, looks = _in_words(first, second, "minute", "second"), _in_words(first, second)
        message = f"{limit} is minutes and seconds, so it means {means}"
        message += ", rounded up to a whole minute." if is_rounded and second else "."
        yield note(line, "time-is-minutes", message, f"For {looks}, write {limit}:00.")


def _in_words(first: int, second: int, large: str = "hour", small: str = "minute") -> str:
    parts = [counted(count, unit) for count, unit in ((first, large), (second, small)) if count]
    return " and ".join(parts) or "no time"
