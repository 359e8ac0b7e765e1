"""Fill in the grading worksheet that the instructor downloaded from Moodle."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from labkit.course.contents import Lesson
from labkit.errors import BadInput
from labkit.grading.marks.scores import Record
from labkit.grading.marks.spreadsheets import Sheet, column_key, for_excel, parse_points, read_sheet
from labkit.grading.marks.students import Student
from labkit.text import as_text, counted, format_points, quoted

HOW_TO_GET_ONE = (
    "In the assignment's settings, tick Offline grading worksheet. Then, above the submissions, "
    "choose Download grading worksheet."
)


@dataclass(frozen=True)
class Worksheet:
    """Moodle's grading worksheet, with the participant and the maximum grade of each row."""

    sheet: Sheet
    participants: dict[int, str]  # Moodle's id for the student, by row
    maximum: dict[int, float]  # by row
    grade_column: int


def worksheet_beside(submissions: Path) -> Path | None:
    """Find a worksheet in the submissions folder, by Moodle's name for it: Grades-*.csv."""
    found = sorted(submissions.glob("Grades-*.csv")) if submissions.is_dir() else []
    if len(found) > 1:
        raise BadInput(f"{submissions} holds several worksheets. Choose one with --worksheet.")
    return found[0] if found else None


def read_worksheet(file: Path, grade_heading: str) -> Worksheet:
    """Read a worksheet. `grade_heading` names the grade's column, in Moodle's language."""
    sheet = read_sheet(
        file,
        lambda headings: column_key(grade_heading) in headings and len(headings) > 2,
        f"has no column {grade_heading!r}. If your Moodle speaks another language, name the column "
        f"with --grade-column. Otherwise it is not the worksheet. {HOW_TO_GET_ONE}",
    )
    grade = sheet.column(grade_heading) or 0
    if sheet.column("Scale") is not None:
        raise BadInput(f"{file} is graded on a scale. Set the assignment's grade type to Point.")
    # In every language, the identifier comes first and the maximum follows the grade.
    first = next(place for place, heading in enumerate(sheet.header) if heading)
    identifier, most = sheet.column("Identifier"), sheet.column("Maximum Grade")
    participants, maximum = {}, {}
    for number, row in sheet.rows.items():
        name = row[first if identifier is None else identifier].strip()
        top = "".join(row[grade + 1 : grade + 2]) if most is None else row[most]
        if not (found := re.fullmatch(r"\D*([0-9]+)", name)):
            raise BadInput(
                f'Row {number} of {file} has {quoted(name)} in place of "Participant 123". '
                "Download the worksheet again."
            )
        if not (points := parse_points(top)):
            raise BadInput(
                f"Row {number} of {file} has {quoted(top)} as its maximum grade. Set the "
                "assignment's grade type to Point, and download the worksheet again."
            )
        participants[number], maximum[number] = found[1], points
    return Worksheet(sheet, participants, maximum, grade)


def fill_in(
    worksheet: Worksheet, records: list[Record], lessons: list[Lesson]
) -> tuple[str, list[str]]:
    """Return the worksheet's text with the grades filled in, and a list of warnings.

    The row of a student with no score stays as it was.
    """
    sheet, comment = worksheet.sheet, worksheet.sheet.column("Feedback comments")
    theirs = _records_by_row(worksheet, records)
    rows, replaced = [sheet.header], 0
    for number, stored in sheet.rows.items():
        # Moodle reads the comments back, so those must stay exactly as they are.
        row = [cell if place == comment else as_text(cell) for place, cell in enumerate(stored)]
        if total := number in theirs and theirs[number].total(lessons):
            grade = round(worksheet.maximum[number] * total[0] / (total[1] or 1), 2)
            replaced += parse_points(row[worksheet.grade_column]) not in (None, grade)
            row[worksheet.grade_column] = format_points(grade)
        rows.append(row)
    found = {record.student for record in theirs.values()}
    warnings = [
        f"The worksheet has no row for {quoted(record.student.label)}. Is it this assignment's?"
        for record in records
        if record.student not in found
    ]
    if replaced:
        warnings.append(f"moodle.csv replaces {counted(replaced, 'grade')} that Moodle has now.")
    return for_excel(rows), warnings


def note_lateness(worksheet: Worksheet, records: list[Record]) -> None:
    """Mark the scores of those whose status in an English worksheet says that they were late."""
    status = worksheet.sheet.column("Status")
    for number, record in _records_by_row(worksheet, records).items():
        if status is not None and re.search(r"\blate\b", worksheet.sheet.rows[number][status]):
            for score in record.scores.values():
                score.is_late = True


def group_feedback(
    worksheet: Worksheet, records: list[Record]
) -> tuple[dict[Student, list[str]], list[str]]:
    """Return the names in feedback.zip that reach each group's members, and a list of warnings.

    Newer releases of Moodle take the number in a name for a group's id, and older ones for a
    participant's. So the page goes under both, except where a number could also be a stranger's.
    """
    members: dict[Student, set[str]] = defaultdict(set)
    groups = _group_of_each_row(worksheet)
    theirs = _records_by_row(worksheet, records)
    for number, record in theirs.items():
        if groups[number] and groups[number] == _letters(record.student.name):
            members[record.student].add(worksheet.participants[number])
    everyone, group_ids = set(worksheet.participants.values()), {group.id for group in members}
    names, warnings = {}, []
    for group, own in members.items():
        strangers = (everyone - own) | (group_ids - {group.id})
        plain = group.name.replace("_", " ")  # Moodle splits the name at each _
        safe = sorted((own | {group.id}) - strangers)
        names[group] = [f"{plain}_{each}_assignsubmission_file_/feedback.html" for each in safe]
        if (own | {group.id}) & strangers:
            warnings.append(
                f"Some of the group {quoted(group.name)} may get no page from feedback.zip, "
                "because Moodle could take their number for another's. Send it from feedback/."
            )
    if members and any(name and number not in theirs for number, name in groups.items()):
        warnings.append(
            "Some groups sent nothing, so their ids are unknown. Before you accept feedback.zip, "
            "check in Moodle's list of changes that none of them gets a file."
        )
    return names, warnings


def _group_of_each_row(worksheet: Worksheet) -> dict[int, str]:
    sheet, group = worksheet.sheet, worksheet.sheet.column("Group")
    return {n: "" if group is None else _letters(row[group]) for n, row in sheet.rows.items()}


def _records_by_row(worksheet: Worksheet, records: list[Record]) -> dict[int, Record]:
    """Match each row to a student's record, by its group's name or else by the participant's id.

    A group's folder is named with the group's id, which may also be some participant's id.
    """
    group_of = _group_of_each_row(worksheet)
    groups = set(group_of.values()) - {""}
    from_moodle = [record for record in records if record.student.platform == "moodle"]
    by_group = {name: r for r in from_moodle if (name := _letters(r.student.name)) in groups}
    by_id = {r.student.id: r for r in from_moodle if _letters(r.student.name) not in groups}
    return {
        number: record
        for number, participant in worksheet.participants.items()
        if (record := by_group.get(group_of[number]) or by_id.get(participant))
    }


def _letters(name: str) -> str:
    """Keep only letters and digits, because Moodle changes punctuation in the names of files."""
    return re.sub(r"[\W_]", "", name)
