"""One command on a student's program, how it ended, and the words for both in a message."""

import shlex
import signal
from dataclasses import dataclass, field

from labkit.text import counted, printable

LONGEST_QUOTE = 700  # characters of a program's output in a message

Files = dict[str, tuple[bytes, bool]]  # each file's content, and whether it is executable


@dataclass(frozen=True)
class Command:
    """One command to run, with all that its folder holds."""

    words: list[str]
    files: Files
    stdin: bytes = b""
    environment: dict[str, str] = field(default_factory=dict)
    threads: int = 1
    ranks: int = 0  # 0 means without mpiexec
    seconds: float | None = None  # by the clock, if it is to be less than the course allows

    def as_subject(self, show: bool) -> str:
        """Name this run, as the beginning of a sentence. Only `show` reveals its input."""
        subject = f"`{one_line(shlex.join(self.words))}`" if show else "A hidden test"
        subject += f" on {counted(self.ranks, 'rank')}" if self.ranks else ""
        subject += f" with {self.threads} threads" if self.threads > 1 else ""
        stdin = one_line(self.stdin.decode(errors="replace")) if show else ""
        return f"{subject}, given `{stdin}`," if stdin else subject


@dataclass(frozen=True)
class Ending:
    """How a command ended."""

    status: int | None  # negative for a signal, and None if it did not end by itself
    stdout: str = ""
    stderr: str = ""
    files: Files = field(default_factory=dict)  # those that it made or changed
    ranks: list[int] = field(default_factory=list)  # the one that failed, or those that never ended
    limit: str = ""  # the limit that it met, in words
    missing: str = ""  # the program that it needs, if that was not found

    @property
    def is_success(self) -> bool:
        """Whether it ended with status 0, within the limits."""
        return self.status == 0 and not self.limit

    @property
    def is_accident(self) -> bool:
        """Whether it crashed or met a limit, and so did not choose how to end."""
        return bool(self.limit) or (self.status or 0) < 0

    def as_predicate(self) -> str:
        """Say what was seen of a failed command, as the end of a sentence."""
        ranks = ", ".join(map(str, self.ranks))
        if self.status is None and ranks:
            still = f"Ranks {ranks} were" if len(self.ranks) > 1 else f"Rank {ranks} was"
            return f"{self.limit}. {still} still running."
        if self.limit:
            return f"{self.limit}."
        status, where = self.status or 0, f" in rank {ranks}" if ranks else ""
        if status < 0:
            return f"crashed{where}: {signal.strsignal(-status)}."
        return f"ended with exit status {status}{where}."

    def last_words(self) -> str:
        """Quote the end of its standard error, for the end of a message."""
        return as_block(self.stderr.rstrip()[-LONGEST_QUOTE:])


def as_block(text: str) -> str:
    """Set a program's words off as a block of code, for the end of a message."""
    text = printable(text)[:LONGEST_QUOTE].rstrip().replace("```", "'''")
    return f"\n```\n{text}\n```" if text else ""


def one_line(text: str) -> str:
    """Shorten a program's words so that they fit between backticks in a sentence."""
    line = printable(" ".join(text.split())).replace("`", "'")
    return line if len(line) <= 120 else f"{line[:117]}..."
