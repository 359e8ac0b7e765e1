"""Hold the class's uploads against its roster, to show who sent nothing."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from labkit.errors import BadInput
from labkit.grading.marks.scores import Record
from labkit.grading.marks.spreadsheets import Sheet, column_key, find_sheet, text_of
from labkit.text import quoted

MOST_PEOPLE = 20_000

_WHOLE_NAME = ("student", "full name", "name", "student name")
_FIRST_NAME, _LAST_NAME = ("first name", "firstname"), ("last name", "lastname", "surname")
_OTHER_NAMES = (
    "id",
    "sis user id",
    "sis login id",
    "id number",
    "username",
    "email address",
    "email",
)
_NOBODY = re.compile(r"(?i)points possible|student, test|test student")  # in Canvas's export
# Several columns, or a whole sheet's worth of commas, where one name should be.
_NOT_A_NAME = re.compile(r"[;\t|].|,.*,.*,|,.*@|@.*,|^[{\[<]|[\x00-\x08]|.{200}")


@dataclass(frozen=True)
class Person:
    """One line of a roster."""

    name: str
    platform_id: tuple[str, str] | None = None  # as in ("canvas", "1234")
    other_names: tuple[str, ...] = ()  # such as a student number or a login
    group: str = ""

    @property
    def label(self) -> str:
        """What the sheets call them. With their id, a mark in marks.csv can reach the platform."""
        return f"{self.name}_{self.platform_id[1]}" if self.platform_id else self.name


@dataclass
class Attendance:
    """Who is missing, and where the roster and the uploads do not fit together."""

    missing: list[Person] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_roster(file: Path) -> list[Person]:
    """Read Canvas's or Moodle's export of a class, or a list with a name on each line."""
    sheet = find_sheet(file, _has_names)
    people = _people_in(sheet) if sheet else _listed_in(file)
    if not people:
        raise BadInput(f"The roster {file} names nobody. Write a student's name on each line.")
    if len(people) > MOST_PEOPLE:
        raise BadInput(f"The roster {file} has over {MOST_PEOPLE:,} names. Check the path.")
    return people


def _has_names(headings: set[str]) -> bool:
    return not headings.isdisjoint((*_WHOLE_NAME, *_LAST_NAME))


def _people_in(sheet: Sheet) -> list[Person]:
    people = []
    for row in sheet.rows.values():
        cells = {column_key(h): _tidy(cell) for h, cell in zip(sheet.header, row, strict=True)}

        def first(*headings: str, cells: dict[str, str] = cells) -> str:
            return next(filter(None, map(cells.get, headings)), "")

        in_parts = f"{first(*_FIRST_NAME, 'name')} {first(*_LAST_NAME)}".strip()
        name = in_parts if first(*_LAST_NAME) else first(*_WHOLE_NAME, *_FIRST_NAME, *_OTHER_NAMES)
        ids = {"canvas": "section" in cells and first("id"), "moodle": first("identifier")}
        known = [(p, found[0]) for p, i in ids.items() if (found := re.search(r"\d+", i or ""))]
        others = tuple(cells[h].partition("@")[0] for h in _OTHER_NAMES if cells.get(h))
        if name and not _NOBODY.fullmatch(name):
            people.append(Person(name, next(iter(known), None), others, first("group")))
    return people


def _listed_in(file: Path) -> list[Person]:
    people = []
    for number, line in enumerate(text_of(file).splitlines(), start=1):
        if _NOT_A_NAME.search(line := line.strip().rstrip(",;")):
            raise BadInput(
                f"Line {number} of the roster {file} is not one name: {quoted(line)}. If it is a "
                'table, give the column of names the heading "Name".'
            )
        if name := _tidy(line.strip('"')):
            people.append(Person(name))
    return people


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).removeprefix("'").split())


def _spellings(name: str) -> set[str]:
    """Write a name with no accents, case or punctuation, starting from each of its words.

    Then "Doe, Jane" is the same as "jane_doe", and as Canvas's "doejane".
    """
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", plain.casefold())[:12]
    return {"".join(words[place:] + words[:place]).lstrip("0") for place in range(len(words))}


def take_attendance(people: list[Person], records: list[Record]) -> Attendance:
    """Match each record to one person: by the platform's id, its files' name or `student`."""
    places: dict[object, list[int]] = defaultdict(list)
    for place, person in enumerate(people):
        for key in {person.platform_id}.union(*map(_spellings, (person.name, *person.other_names))):
            places[key].append(place)
    present: set[int] = set()
    groups = {spelling for person in people for spelling in _spellings(person.group)}
    sent = {s for record in records for s in _spellings(record.student.name) & groups}
    present.update(place for place, each in enumerate(people) if _spellings(each.group) & sent)
    found, waiting = Attendance(), [r for r in records if not _spellings(r.student.name) & sent]
    for keys_of in (_by_id, _by_file, _by_notebook):
        for record in list(waiting):
            fits = sorted({p for key in keys_of(record) for p in places.get(key, ())} - present)
            if fits := [p for p in fits if not _has_another_id(people[p], record)]:
                present.add(fits[0])
                waiting.remove(record)
            if len(fits) > 1:
                found.warnings.append(
                    f"{quoted(record.student.label)} could be any of {len(fits)} people on the "
                    f"roster, and was taken for the first, {quoted(people[fits[0]].label)}."
                )
    found.missing = [person for place, person in enumerate(people) if place not in present]
    if strangers := [quoted(record.student.label) for record in waiting]:
        more = f" and {len(strangers) - 9} more" if len(strangers) > 9 else ""
        found.warnings.append(
            f"Not found on the roster, but graded: {', '.join(strangers[:9])}{more}. If the roster "
            "spells a name differently, it lists that student as having sent nothing."
        )
    return found


def _by_id(record: Record) -> set[object]:
    return {(record.student.platform, record.student.id)}


def _by_file(record: Record) -> set[object]:
    return {*_spellings(record.student.name or record.student.label)}


def _by_notebook(record: Record) -> set[object]:
    return {
        s for score in record.scores.values() if score.work for s in _spellings(score.work.student)
    }


def _has_another_id(person: Person, record: Record) -> bool:
    platform, number = person.platform_id or ("", "")
    student = record.student
    return bool(student.id) and platform == student.platform and number != student.id
