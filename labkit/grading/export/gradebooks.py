"""Turn the class's points into scores.csv, points.csv and Canvas's gradebook file."""

from labkit.course.contents import Lesson
from labkit.grading.marks.roster import Person
from labkit.grading.marks.scores import Record, scored_lessons
from labkit.grading.marks.spreadsheets import as_name, for_excel
from labkit.grading.marks.students import is_late
from labkit.text import as_text, format_points


def scores_csv(records: list[Record], missing: list[Person]) -> str:
    """Return scores.csv, with a row for each score, unreadable file and missing person."""
    rows = [["student", "notebook", "score", "max_score", "status", "late"]]
    for record in records:
        student = as_name(record.student.label)
        for score in record.scores.values():
            points = [format_points(score.points), format_points(score.out_of)]
            rows.append(
                [student, score.lesson.stem, *points, as_text(score.status), "yes" * score.is_late]
            )
        for upload in record.ungraded:
            status = f"unreadable: {upload.parts[-1]}: {upload.problem}"
            rows.append([student, "", "", "", as_text(status), "yes" * is_late(upload)])
    rows += [[as_name(person.label), "", "", "", "sent nothing", ""] for person in missing]
    has_late = any(row[-1] for row in rows[1:])
    return for_excel(row if has_late else row[:-1] for row in rows)


def points_csv(records: list[Record]) -> str:
    """Return points.csv, with a row for each student and a column for each exercise."""
    ids = [exercise.id for lesson in scored_lessons(records) for exercise in lesson.marked]
    rows = [["student", *(f"exercise {exercise_id}" for exercise_id in ids)]]
    for record in records:
        lines = {line.exercise.id: line.points for s in record.scores.values() for line in s.lines}
        rows.append([as_name(record.student.label), *(format_points(lines.get(i)) for i in ids)])
    return for_excel(rows)


def canvas_csv(records: list[Record], lessons: list[Lesson], assignment: str | None) -> str:
    """Return the file that Canvas imports, with each student's total for `lessons`.

    A student with no total gets no row, because an empty cell would erase their grade. There is no
    "Points Possible" row, because that would change the assignment's points.
    """
    title = assignment or " + ".join(lesson.stem for lesson in lessons)
    rows = [["Student", "ID", "Section", title]]
    for record in records:
        student, total = record.student, record.total(lessons)
        if student.platform == "canvas" and student.id and total:
            rows.append([as_text(student.name), student.id, "", format_points(total[0])])
    return for_excel(rows)
