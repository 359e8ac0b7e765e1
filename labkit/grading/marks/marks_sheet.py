"""Read and write marks.csv, the sheet in which the instructor enters points and comments.

The sheet is the only record of those points, so no row that holds any is ever dropped.
"""

import fcntl
import hashlib
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from labkit.course.contents import Course, Lesson
from labkit.errors import BadInput
from labkit.files.whole_writes import write_whole
from labkit.grading.marks.spreadsheets import Sheet, column_key, parse_points, read_sheet
from labkit.grading.marks.students import Student
from labkit.text import as_text, csv_text, from_text, quoted

COLUMNS = ("student", "exercise", "answer", "points", "out of", "comment", "changed", "answer id")
VERSION = "v1"  # of the format; each answer id starts with it

_EXERCISE = re.compile(r"(?:exercise\s*)?([0-9]{1,2})[.,]([0-9]+|[a-z]+)")
_LESSON = re.compile(r"(?:lesson\s*)?([0-9]{1,2})(?:_\w+)?")
# A spreadsheet would turn 007 into 7, and may-1 into a date.
_NOT_KEPT_AS_TEXT = re.compile(r"(?i)'|[0-9.(]|(true|false)$|[a-z]{3,9}[- ][0-9]+$")


@dataclass
class Mark:
    """One row of marks.csv: a student's answer, and what the instructor entered for it."""

    student: str
    exercise: str  # an id such as 03.2, or 03 for a whole lesson
    answer: str = ""
    points: float | None = None
    out_of: float | None = None  # the exercise's points when it was marked, which may change
    comment: str = ""
    changed: str = ""  # a note that the answer changed; it stays until the instructor deletes it
    answer_id: str = ""
    extra_cells: dict[str, str] = field(default_factory=dict)  # in the instructor's added columns

    @property
    def is_entered(self) -> bool:
        """Whether the instructor has typed anything into this row."""
        return self.points is not None or bool(self.comment) or any(self.extra_cells.values())

    def worth(self, now: float) -> float | None:
        """Scale the entered points to an exercise that is worth `now`. None means not marked."""
        if self.points is None:
            return None
        return min(now, self.points * now / self.out_of if self.out_of else self.points)

    def follow(self, answer: str, points: float) -> None:
        """Update the row with the current answer, and note if that differs from the marked one."""
        answer = " ".join(answer.split())
        answer_id = f"{VERSION}-{hashlib.sha256(answer.encode()).hexdigest()[:12]}"
        if self.is_entered and self.answer_id not in ("", answer_id):
            self.changed = self.changed or f"Changed since you marked it. It was: {self.answer}"
        if self.points is None or self.out_of is None:
            self.out_of = points
        self.answer, self.answer_id = answer, answer_id


class Marks(dict[tuple[str, str], Mark]):
    """The rows of marks.csv by student and exercise, and the style in which it was saved."""

    separator = ","
    decimal_mark = "."


def read_marks(file: Path, course: Course) -> Marks:
    """Read marks.csv, if it exists. A row that cannot be understood raises `BadInput`."""
    if not file.exists():
        return Marks()
    sheet = read_sheet(
        file,
        {"student", "exercise", "points"}.issubset,
        "has lost its headings student, exercise and points. Put them back, or take an earlier "
        f"copy from {file.parent / 'earlier-marks'}.",
    )
    marks = Marks()
    marks.separator, marks.decimal_mark = sheet.separator, _decimal_mark(sheet)
    rows: dict[tuple[str, str], int] = {}
    for number, row in sheet.rows.items():
        try:
            mark = _mark_in(sheet.header, row, course)
        except BadInput as error:
            raise BadInput(f"Fix row {number} of {file}. {error}") from None
        key = (mark.student, mark.exercise)
        if key in marks and marks[key].is_entered and mark.is_entered and marks[key] != mark:
            raise BadInput(
                f"Rows {rows[key]} and {number} of {file} both mark {_label(mark.exercise)} of "
                f"{quoted(mark.student)}. Delete one of them."
            )
        if mark.is_entered or key not in marks:
            marks[key], rows[key] = mark, number
    return marks


def _decimal_mark(sheet: Sheet) -> str:
    """Find the sheet's decimal mark. Where none shows, semicolons go with a decimal comma."""
    columns = [place for place in map(sheet.column, ("points", "out of")) if place is not None]
    numbers = "".join(row[place] for row in sheet.rows.values() for place in columns)
    return "," if "," in numbers or ("." not in numbers and sheet.separator == ";") else "."


def _mark_in(header: list[str], row: list[str], course: Course) -> Mark:
    cells = dict.fromkeys(COLUMNS, "")
    extra_cells = {}
    for place, (heading, cell) in enumerate(zip(header, row, strict=True), start=1):
        if column_key(heading) in COLUMNS:
            cells[column_key(heading)] = cell.strip()
        elif heading or cell.strip():
            extra_cells[heading or f"column {place}"] = from_text(cell)
    for column in ("student", "exercise"):
        if not cells[column]:
            raise BadInput(f"It names no {column}. Fill that in, or delete a row that is no mark.")
    exercise = _exercise_id(cells["exercise"])
    if re.match(rf"(?!{VERSION}-)v[0-9]+-", cells["answer id"]):
        raise BadInput("A newer labkit wrote it. Upgrade labkit.")
    mark = Mark(
        unicodedata.normalize("NFC", from_text(cells["student"].removeprefix("'"))),
        exercise,
        from_text(cells["answer"]),
        _number(cells, "points"),
        _number(cells, "out of"),
        from_text(cells["comment"]),
        from_text(cells["changed"]),
        cells["answer id"],
        extra_cells,
    )
    _refuse_impossible(mark, course)
    return mark


def _refuse_impossible(mark: Mark, course: Course) -> None:
    what, most = _label(mark.exercise), mark.out_of
    # Check only new rows, which have no answer id. An old row's exercise may have been removed.
    if not mark.answer_id:
        now = course.exercises.get(mark.exercise) or course.lessons.get(mark.exercise)
        if now is None:
            raise BadInput(f"The course has no {what}.")
        worths = [now.points]
        if isinstance(now, Lesson):  # the student may have an earlier version of it
            worths += [now.as_in_version(version).points for version in (1, *now.since.values())]
        if most not in (None, *worths):
            raise BadInput(
                f'The {what} is not worth {most:g}. Leave "out of" empty, and write half a point '
                "as 0.5."
            )
        most = now.points if most is None else most
    if mark.points and most is not None and mark.points > most:
        raise BadInput(
            f"{mark.points:g} points are more than the {most:g} possible. If you have raised the "
            'points in the course file, change "out of" too.'
        )


def _exercise_id(cell: str) -> str:
    text = cell.casefold().removeprefix("'")
    if found := _EXERCISE.fullmatch(text):
        return f"{found[1]:0>2}.{found[2]}"
    if found := _LESSON.fullmatch(text):
        return f"{found[1]:0>2}"
    raise BadInput(f'{quoted(cell)} is no exercise. Write it as "exercise 03.2" or "lesson 03".')


def _number(cells: dict[str, str], column: str) -> float | None:
    number = parse_points(cells[column])
    if number is None and cells[column]:
        raise BadInput(
            f"{quoted(cells[column])} under {column!r} is not a number such as 2 or 1.5. Leave the "
            "cell empty if it is not marked yet."
        )
    return number


def _label(exercise: str) -> str:
    """Write an id as "exercise 03.2". A spreadsheet would make a bare 03.2 a number or a date."""
    return f"{'exercise' if '.' in exercise else 'lesson'} {exercise}"


def match_typed_names(marks: Marks, students: list[Student]) -> None:
    """Move each mark whose student was typed inexactly to the one student that it can mean.

    A typed name may have other capitals, and a spreadsheet drops the leading zeros of a number.
    """

    def plain(label: str) -> str:
        return " ".join(label.casefold().split()).lstrip("0")

    known, alike, by_id = {student.label for student in students}, defaultdict(list), {}
    for student in students:
        alike[plain(student.label)].append(student.label)
        if student.id:
            by_id[student.id] = [student.label]
    for (typed, exercise), mark in list(marks.items()):
        meant = alike[plain(typed)] or (
            [] if mark.answer_id else by_id.get(typed.rpartition("_")[2], [])
        )
        if typed not in known and len(meant) == 1:
            rival = marks.get((meant[0], exercise))
            if not (rival and rival.is_entered):
                mark.student = meant[0]
                marks[meant[0], exercise] = marks.pop((typed, exercise))


@contextmanager
def alone_in(out: Path) -> Iterator[None]:
    """Lock the folder for the grades, so that two programs cannot write to it at once."""
    out.mkdir(parents=True, exist_ok=True)
    with (out / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"Another run is writing to {out}. Wait for it to end.") from None
        yield


def write_marks(file: Path, marks: Marks, keep_a_copy: bool = True) -> None:
    """Write marks.csv. If anything was entered, first copy the old sheet to earlier-marks/."""
    extra_columns = list(
        dict.fromkeys(name for mark in marks.values() for name in mark.extra_cells)
    )
    # Sort by exercise first, because it is fairer to mark one question at a time.
    ordered = sorted(marks.values(), key=lambda mark: (mark.exercise, mark.student.casefold()))
    rows = [
        [*COLUMNS, *extra_columns],
        *(_row(m, extra_columns, marks.decimal_mark) for m in ordered),
    ]
    text = "\ufeff" + csv_text(rows, marks.separator)  # or Excel garbles accents
    before = file.read_bytes().decode() if file.exists() else ""
    if before == text:
        return
    if keep_a_copy and any(mark.is_entered for mark in marks.values()):
        write_whole(file.parent / "earlier-marks" / time.strftime("%Y-%m-%d-%H%M%S.csv"), before)
    write_whole(file, text)


def _row(mark: Mark, extra_columns: list[str], decimal_mark: str) -> list[str]:
    student = as_text(mark.student)
    return [
        f"'{student}"
        if _NOT_KEPT_AS_TEXT.match(mark.student) and student == mark.student
        else student,
        _label(mark.exercise),
        as_text(mark.answer),
        *(
            "" if n is None else f"{n:g}".replace(".", decimal_mark)
            for n in (mark.points, mark.out_of)
        ),
        as_text(mark.comment),
        as_text(mark.changed),
        mark.answer_id,
        *(as_text(mark.extra_cells.get(name, "")) for name in extra_columns),
    ]
