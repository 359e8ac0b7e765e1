"""Read and write memory sizes and time limits the way Slurm does."""

import math
import re
from decimal import Decimal

from labkit.errors import BadInput

KIB, MIB, GIB, TIB = 2**10, 2**20, 2**30, 2**40
MINUTE, HOUR, DAY = 60, 3600, 86400
TIME_ADVICE = "Write minutes (10), hours:minutes:seconds (01:30:00) or days-hours (2-12)."

_UNITS = {"K": KIB, "M": MIB, "G": GIB, "T": TIB}
_SIZE = re.compile(r"([0-9]{1,15})(?:([KMGT])B?)?", re.IGNORECASE)
_NEARLY_A_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([KMGT])i?B?", re.IGNORECASE)
_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})")


def parse_memory(text: str) -> int:
    """Read a size such as 500M or 4G, and return it in bytes.

    The units are powers of 1024, and a number with no unit is MiB.
    """
    if match := _SIZE.fullmatch(text):
        return _whole_mib(int(match[1]) * _UNITS[(match[2] or "M").upper()])
    raise BadInput(f"{text!r} is not a memory size. {memory_advice(text)}")


def memory_meant(text: str) -> str | None:
    """Rewrite a size such as 4.2G or 4GiB so that sbatch accepts it, or else return None."""
    match = _NEARLY_A_SIZE.fullmatch(text)
    return match and format_memory(_whole_mib(Decimal(match[1]) * _UNITS[match[2].upper()]))


def memory_advice(text: str) -> str:
    """Say how to correct a size that sbatch would refuse."""
    if meant := memory_meant(text):
        return f"Slurm takes a whole number and one letter: write {meant}."
    return "Write a whole number and a unit, such as 500M or 4G."


def _whole_mib(size: int | Decimal) -> int:
    return math.ceil(Decimal(size) / MIB) * MIB


def format_memory(size: int) -> str:
    """Write a size as sbatch accepts it: 4G where that is exact, otherwise MiB, rounded up."""
    if size and size % GIB == 0:
        return f"{size // GIB}G"
    return f"{_whole_mib(size) // MIB}M"


def describe_memory(size: int | None) -> str:
    """Write a size for people to read, such as 1.5 GiB."""
    if size is None:
        return "unknown"
    return f"{size / GIB:.1f} GiB" if size >= GIB else f"{size / MIB:.0f} MiB"


def parse_time(text: str) -> int | None:
    """Read a time limit, and return it in seconds. None means that there is no limit.

    As in Slurm, the limit is rounded up to whole minutes.
    """
    if text.upper() in ("-1", "INFINITE", "UNLIMITED"):
        return None
    match = _TIME.fullmatch(text)
    if not match:
        raise BadInput(f"{text!r} is not a time limit. {TIME_ADVICE}")
    days, fields = match[1], [int(field) for field in match[2].split(":")]
    # Without days, one or two fields start at minutes: 10:00 is ten minutes, not ten hours.
    steps = (HOUR, MINUTE, 1) if days or len(fields) == 3 else (MINUTE, 1)
    seconds = int(days or 0) * DAY + sum(n * step for n, step in zip(fields, steps, strict=False))
    return math.ceil(seconds / MINUTE) * MINUTE or None


def format_time(seconds: int) -> str:
    """Write a number of seconds as HH:MM:SS, or as D-HH:MM:SS if it is a day or more."""
    days, rest = divmod(seconds, DAY)
    clock = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE:02}"
    return f"{days}-{clock}" if days else clock
