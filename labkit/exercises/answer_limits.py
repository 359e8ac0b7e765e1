"""The limits on a student's function while `check_answer` calls it: time, memory and printing."""

import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil
from pydantic import BaseModel, Field

from labkit.exercises.exercise import Mistake
from labkit.files.folders import course_folder
from labkit.files.toml_files import read_toml
from labkit.model import units

# The time limit counts CPU time, so that a busy machine changes no verdict. By the clock, an
# answer may take this many times as long.
WAITING_FACTOR = 3
MOST_PROCESSES = 64
MOST_PRINTED = 20_000  # characters
POLL_SECONDS = 0.05


class Limits:
    """What one answer may use, counted from the moment when this object is made."""

    def __init__(self, seconds: int, memory: int) -> None:
        self._seconds, self._memory = seconds, memory
        self._deadline = time.monotonic() + WAITING_FACTOR * seconds
        self._memory_before = psutil.Process().memory_info().rss
        self._printed = 0

    def enforce(self, processes: Iterable[psutil.Process], cpu_before: float = 0) -> None:
        """Raise a `Mistake` if these processes have together exceeded a limit."""
        cpu, memory, count = -cpu_before, 0, 0
        for process in processes:
            with suppress(psutil.Error):  # it has just ended
                cpu += sum(process.cpu_times()[:2])
                # A forked process starts with all of the kernel's memory, which is not its doing.
                memory += max(0, process.memory_info().rss - self._memory_before)
                count += 1
        if count > MOST_PROCESSES:
            raise Mistake(f"It started over {MOST_PROCESSES} processes.")
        if memory > self._memory:
            raise Mistake(f"It used over {units.format_memory(self._memory)} of memory.")
        if cpu > self._seconds:
            raise Mistake(
                f"It was still computing after {self._seconds} seconds. Does a loop never end?"
            )
        if time.monotonic() > self._deadline:
            seconds = WAITING_FACTOR * self._seconds
            raise Mistake(f"It had not finished after {seconds} seconds. Does it wait for ever?")

    def shortened(self, text: str) -> str:
        """Return the part of a printed text that may be shown. Endless output freezes a browser."""
        room, self._printed = MOST_PRINTED - self._printed, self._printed + len(text)
        if room < 0:
            return ""
        return text if len(text) <= room else f"{text[:room]}\n[The rest is not shown.]\n"


class LimitKeys(BaseModel):
    """The two keys of a course file that limit an answer. Its other keys are ignored here."""

    seconds: int = Field(default=10, ge=1, le=600)
    memory: str = "2G"


def limit_keys() -> LimitKeys:
    """Read the limits that the course file sets.

    A lesson's author has that file beside the notebook. A student has the one from the handout.
    """
    files = (folder / "course.toml" for folder in (Path.cwd(), course_folder("notebooks")))
    file = next(filter(Path.is_file, files), None)
    return read_toml(file, LimitKeys, "course file") if file else LimitKeys()


def limits_of_the_course() -> Limits:
    """Start counting against the course's limits."""
    keys = limit_keys()
    return Limits(keys.seconds, units.parse_memory(keys.memory))


def no_input(prompt: object = "", *_: object, **__: object) -> NoReturn:
    """Stand in for `input`, which fails in the same way when the grader calls an answer."""
    sys.stdout.write(str(prompt))
    raise EOFError("nobody can type while an answer is checked, so use the function's arguments")
