"""Read the source file of a program exercise, in the same way for the notebook and the grader."""

import codecs
from pathlib import Path

from labkit.exercises.exercise import Exercise, Mistake, NotYet

LARGEST_SOURCE = 1_000_000  # bytes


def plain_source(content: bytes) -> bytes:
    """Undo what an editor on Windows adds: a byte-order mark, UTF-16 and CRLF."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    return b"\n".join(lines).rstrip() + b"\n"


def is_attempt(content: bytes, exercise: Exercise) -> bool:
    """Say whether a source file holds anything but the exercise's starter or an empty blank.

    Indentation counts, because the task may be to mend that of a Python program or a Makefile.
    """
    blanks = (b"", b"...", plain_source(exercise.starter.encode()).strip())
    return plain_source(content).strip() not in blanks


def checked_source(content: bytes, exercise: Exercise) -> bytes:
    """Return the source as it is to be built. Raise `NotYet` or `Mistake` if there is none."""
    if len(content) > LARGEST_SOURCE:
        raise Mistake(f"`{exercise.name}` is over 1 MB, which is too large for a source file.")
    if not is_attempt(content, exercise):
        raise NotYet(_what_to_do(exercise))
    if b"\0" in (source := plain_source(content)):
        raise Mistake(f"`{exercise.name}` is not text. Hand in the program's source.")
    return source


def source_on_disk(path: object, exercise: Exercise) -> bytes:
    """Read the file that a student names in `check_answer`."""
    if not isinstance(path, str | Path) or "\n" in str(path):
        raise Mistake(f'Give `check_answer` the name of your file, `"{exercise.name}"`.')
    try:
        with Path(path).open("rb") as file:
            return checked_source(file.read(LARGEST_SOURCE + 1), exercise)
    except FileNotFoundError:
        raise NotYet(f"There is no `{path}` yet. {_what_to_do(exercise)}") from None
    except OSError as error:
        raise Mistake(f"`{path}` cannot be read: {error.strerror}.") from None


def _what_to_do(exercise: Exercise) -> str:
    return (
        f"Write your program in `{exercise.name}`. Save that file, or run the `%%writefile` cell "
        "that holds it, and then run this cell again."
    )
