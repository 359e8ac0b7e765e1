"""A finished run of a student's program, and comparing its output with the right one."""

import math
import re
from decimal import Decimal

from labkit.exercises.exercise import Mistake
from labkit.exercises.programs.program_command import Ending, one_line

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_WORD = re.compile(rf"{_NUMBER.pattern}|[^\W\d]+|\S")  # a number, letters, or any other sign


class ProgramRun:
    """What one run did: its `status`, `stdout`, `stderr`, and the `files` that it wrote."""

    def __init__(self, ending: Ending, subject: str, show: bool) -> None:
        self.status = ending.status or 0
        self.stdout = ending.stdout
        self.stderr = ending.stderr
        self.files = {name: content for name, (content, _) in ending.files.items()}
        self._subject, self._show = subject, show

    def mistake(self, what_happened: str) -> Mistake:
        """Return a `Mistake` whose message names this run, and goes on with `what_happened`."""
        return Mistake(f"{self._subject} {what_happened}")

    def expect(self, right: object, *, file: str | None = None, advice: str = "") -> None:
        """Raise a `Mistake` unless the program printed `right`, or wrote it to `file`.

        Spacing does not count, and a number with a fraction may be rounded to six digits.
        """
        if file and file not in self.files:
            raise self.mistake(f"did not write `{file}`.")
        got = self.files[file].decode(errors="replace") if file else self.stdout
        verb, wanted = f"wrote to `{file}`" if file else "printed", _as_text(right)
        if _same_text(got, wanted):
            return
        if not got.strip():
            seen = f"left `{file}` empty." if file else "printed nothing."
        elif self._show:
            seen = f"{verb} `{one_line(got)}`, but `{one_line(wanted)}` is right."
        else:
            seen = f"{verb} a wrong result."
        raise self.mistake(f"{seen} {advice}".strip())


def _as_text(value: object) -> str:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return " ".join(map(_as_text, value)) if isinstance(value, list | tuple) else str(value)


def _same_text(got: str, right: str) -> bool:
    """Compare two texts word by word, and the numbers in them by value."""
    ours, theirs = (_WORD.findall(text) for text in (right, got))
    return len(ours) == len(theirs) and all(map(_same_word, theirs, ours))


def _same_word(got: str, right: str) -> bool:
    if not (_NUMBER.fullmatch(got) and _NUMBER.fullmatch(right)):
        return got == right
    if right.lstrip("+-").isdigit():  # a count must be exact, however large it is
        return Decimal(got) == Decimal(right)
    return math.isclose(float(got), float(right), rel_tol=1e-5, abs_tol=1e-12)
