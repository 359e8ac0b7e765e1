"""Format text for messages, terminals and CSV files, and make a user's or a job's text safe."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# What a word processor, a PDF or a web page puts in place of the keyboard's characters.
DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
SPACES = "\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"
QUOTES = "\u2018\u2019\u201c\u201d\u201e"

# A spreadsheet runs a cell that starts with =, +, @ or - as a formula. Some spreadsheets split rows
# at semicolons or tabs, so a formula can also start in the middle of one of our cells. A dash on
# its own is left alone, because Moodle uses it to mean "never".
_FORMULA_FOLLOWS = r"(?='*[ \"]{0,20}(?:[=+@]|-(?!$)))"
_FORMULA = re.compile(rf"(^|[;\t\n]){_FORMULA_FOLLOWS}")
_GUARDED = re.compile(rf"(^|[;\t\n])'{_FORMULA_FOLLOWS}")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def without_colours(text: str) -> str:
    """Remove the escape codes that colour text in a terminal."""
    return _COLOUR.sub("", text)


def printable(text: str) -> str:
    """Make text safe to print.

    A terminal obeys control characters, so colours are removed and the others are written out, as
    in \\x1b.
    """
    lines = re.sub(r"\r\n?", "\n", without_colours(text))  # a progress bar redraws with \r
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", lines)


def as_text(text: str) -> str:
    """Make text safe for a cell of a CSV file.

    Whatever a spreadsheet would run as a formula gets a ' before it. `from_text` removes that
    again.
    """
    return _FORMULA.sub(r"\1'", printable(text))


def from_text(cell: str) -> str:
    """Remove the ' that `as_text` put before a formula."""
    return _GUARDED.sub(r"\1", cell)


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def quoted(word: str) -> str:
    """Quote a user's word for a message: shorten it, and write out any invisible characters."""
    return repr(word if len(word) <= 60 else f"{word[:57]}...")


def counted(count: int, noun: str) -> str:
    """Write a number with its noun, such as "1 task" or "1,000 tasks"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def a_few_of(names: Sequence[str], most: int) -> str:
    """List the first few names, and count the others."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def text_bar(share: float | None, width: int = 20) -> str:
    """Draw a bar such as [###.......], filled to `share`. None fills it with question marks."""
    filled = round(min(share or 0, 1) * width)
    return f"[{'#' * filled:{'?' if share is None else '.'}<{width}}]"


def format_points(points: float | None) -> str:
    """Write points with at most two decimals, as in 2 or 1.5. None gives an empty text."""
    return "" if points is None else f"{points:.2f}".rstrip("0").removesuffix(".")
