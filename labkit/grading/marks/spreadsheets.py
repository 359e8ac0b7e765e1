"""Read and write CSV files as spreadsheets do, with any usual separator or decimal mark."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from labkit.errors import BadInput
from labkit.text import as_text, csv_text

LARGEST_SHEET = 100 * 10**6
MOST_TITLE_ROWS = 20

# A spreadsheet turns 007 into 7, rounds a long id, and reads 1e5 as a number and may-1 as a date.
_CHANGED_BY_EXCEL = re.compile(
    r"(?i)0[0-9]+|[0-9]{12,}|[0-9.]+e[0-9]+|[0-9]+[-/.,:][-/.,:0-9]+|true|false"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober"
    r"|ember)?[- ]?[0-9]{1,4}"
)
_NUMBER = re.compile(r"\+?([0-9]{1,9}([.,][0-9]*)?|[.,][0-9]+)(E[+-][0-9]{2})?")


def parse_points(cell: str) -> float | None:
    """Read a cell as points, or return None if it is not a number.

    Points need no thousands separator, so a comma is always a decimal comma.
    """
    text = cell.strip().removeprefix("'")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def as_name(label: str) -> str:
    """Write a student's label so that a spreadsheet keeps it as it is."""
    return f"'{label}" if _CHANGED_BY_EXCEL.fullmatch(label) else as_text(label)


def for_excel(rows: Iterable[Iterable[object]]) -> str:
    """Return the text of a CSV file. Excel garbles accents unless a byte-order mark comes first."""
    text = csv_text(rows)
    return text if text.isascii() else f"\ufeff{text}"


def column_key(heading: str) -> str:
    """Normalise a heading, so that case, spaces, hyphens and underscores do not matter."""
    return " ".join(re.split(r"[\s_-]+", heading.strip().casefold()))


@dataclass(frozen=True)
class Sheet:
    """The headings and the non-empty rows of a CSV file."""

    header: list[str]
    rows: dict[int, list[str]]  # by the number that a spreadsheet shows; as long as the header
    separator: str

    def column(self, heading: str) -> int | None:
        """Return the position of the column with this heading, or None if there is none."""
        keys = [column_key(each) for each in self.header]
        return keys.index(column_key(heading)) if column_key(heading) in keys else None


def read_sheet(file: Path, is_header: Callable[[set[str]], bool], no_header: str) -> Sheet:
    """Read a sheet as `find_sheet` does. If there is none, the error ends with `no_header`."""
    if sheet := find_sheet(file, is_header):
        return sheet
    raise BadInput(f"{file} {no_header}")


def find_sheet(file: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """Read a CSV file whose header is the first row that `is_header` accepts.

    Each row is tried with every usual separator before the next row is. Otherwise a name such as
    "Student, Test" could be taken for the header of a sheet whose separator is a semicolon.
    """
    text = text_of(file)
    csv.field_size_limit(LARGEST_SHEET)
    readers = {each: csv.reader(io.StringIO(text, newline=""), delimiter=each) for each in ",;\t|"}
    for number in range(1, MOST_TITLE_ROWS + 2):
        for separator, rows in readers.items():
            if is_header(set(map(column_key, header := next(rows, [])))):
                return _sheet(file, header, _whole_rows(file, text, separator)[number:], separator)
    return None


def _whole_rows(file: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Split the text into numbered rows, and refuse a quote that is never closed.

    Such a quote swallows all the rows below it. An extra last row is added to detect that.
    """
    lines = io.StringIO(f"{text}\nend", newline="")
    *rows, (number, last) = enumerate(csv.reader(lines, delimiter=separator), start=1)
    if last != ["end"]:
        raise BadInput(f"Row {number} of {file} opens a quote and never closes it. Close it.")
    return rows


def text_of(file: Path) -> str:
    """Read a file that a spreadsheet or an editor has saved."""
    try:
        if file.stat().st_size > LARGEST_SHEET:
            raise BadInput(f"{file} is over 100 MB, too large for a sheet. Check the path.")
        return file.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise BadInput(f'{file} is not UTF-8 text. Save it again as "CSV UTF-8".') from None


def _sheet(
    file: Path, header: list[str], rows: Iterable[tuple[int, list[str]]], separator: str
) -> Sheet:
    header = [heading.strip() for heading in header]
    named = [column_key(heading) for heading in header if heading]
    if len(set(named)) < len(named):
        raise BadInput(f"Two columns of {file} have the same heading. Rename or delete one.")
    kept = {}
    for number, row in rows:
        if "".join(row[len(header) :]).strip():
            raise BadInput(
                f"Row {number} of {file} has more cells than there are headings. Give each column "
                "a heading, and put quotes around a cell that holds a comma."
            )
        if "".join(row).strip() and [cell.strip() for cell in row] != header:
            kept[number] = (row + [""] * len(header))[: len(header)]
    return Sheet(header, kept, separator)
