"""Text that a job or a user wrote, made safe to show."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    """A terminal obeys control characters, so write them out, as in \\x1b."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", without_colours(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
