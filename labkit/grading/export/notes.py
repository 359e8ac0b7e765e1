"""Warnings for the instructor, about each way in which a mark could go missing unnoticed."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from labkit.course.contents import Course, Lesson
from labkit.grading.marks.marks_sheet import Marks
from labkit.grading.marks.scores import Record, Score, in_full, scored_lessons
from labkit.grading.run.uploads import Upload
from labkit.text import counted, quoted

MOST_SUGGESTIONS = 20  # each compares a name with the whole class


def about_other_sheets(out: Path) -> Iterator[str]:
    """Warn about a file such as marks.xlsx, which may hold marks but is never read."""
    for file in (out / f"marks.{kind}" for kind in ("xlsx", "xls", "ods", "numbers")):
        if file.exists():
            yield f'{file.name} is not read. If it holds marks, save it as marks.csv ("CSV UTF-8").'


def about_unknown_exercises(uploads: list[Upload]) -> Iterator[str]:
    """Warn about answers to added exercises that this course does not have."""
    if ids := sorted({each for upload in uploads for each in upload.unknown_exercises}):
        yield (
            f"These exercises are not in the course, and earn nothing: {', '.join(ids[:9])}. "
            "If they are yours, name your course file with --course (make grade COURSE=FILE)."
        )


def about_unchecked_answers(records: list[Record]) -> Iterator[str]:
    """Warn that answers which no check could judge count as 0 in the sheets."""
    if count := sum(len(score.unchecked) for r in records for score in r.scores.values()):
        yield (
            f"Not checked, and so without points until you enter some in marks.csv: "
            f"{counted(count, 'answer')}. The reasons are under Needs a look."
        )


def about_earlier_versions(records: list[Record], course: Course) -> Iterator[str]:
    """Say who has not updated a lesson, unless the whole class has it from the first release."""
    for newest in scored_lessons(records):
        lesson = in_full(newest, course)
        theirs = ((r.student.label, r.scores.get(lesson.number)) for r in records)
        copies = {name: s.lesson for name, s in theirs if s and s.work and s.is_attempted}
        names = [quoted(name) for name, copy in copies.items() if copy.is_earlier]
        ids = [{each.id for each in copy.marked} for copy in copies.values()]
        lacking = [each.id for each in lesson.marked if any(each.id not in given for given in ids)]
        if names and (len(names) < len(copies) or newest.reworded or lacking):
            more = f" and {len(names) - 9} more" if len(names) > 9 else ""
            scaling = (
                f" A lower total is scaled to {lesson.points:g} for the upload. Not everybody was "
                f"given {', '.join(lacking)}."
            )
            yield (
                f"These have an earlier version of lesson {lesson.number}, and are marked on the "
                f"exercises that they were given: {', '.join(names[:9])}{more}."
                + (scaling if lacking else "")
            )


def about_marks(marks: Marks, records: list[Record]) -> Iterator[str]:
    """Warn about entered points that match no student, no graded notebook or no exercise in it.

    Existing rows for lessons outside this run belong to other assignments, and get no warning.
    """
    scores = {(r.student.label, number): s for r in records for number, s in r.scores.items()}
    lessons = {number for _, number in scores}
    known = {record.student.label for record in records if record.has_sent_something}
    senders = {label.casefold(): label for label in sorted(known)}
    stray = [
        mark
        for mark in marks.values()
        if mark.points is not None
        and (mark.exercise[:2] in lessons or not mark.answer_id)
        and ((mark.student, mark.exercise[:2]) not in scores or mark.student not in known)
    ]
    for count, mark in enumerate(stray):
        what = f"The mark for {mark.exercise} of {quoted(mark.student)}"
        if mark.student in known:
            whole = f'To give a mark, write "lesson {mark.exercise[:2]}".'
            yield f"{what} is kept, but unused: no notebook was graded. {whole}"
            continue
        typed = mark.student.casefold()
        near = difflib.get_close_matches(typed, senders, 1) if count < MOST_SUGGESTIONS else []
        is_used = "." not in mark.exercise and (mark.student, mark.exercise) in scores
        fate = "counts, though" if is_used else "is kept, but unused:"
        guess = f" Is it {quoted(senders[near[0]])}?" if near else ""
        yield f"{what} {fate} nobody of that name sent anything.{guess}"
    yield from _about_exercises_not_given(marks, scores)


def _about_exercises_not_given(marks: Marks, scores: dict[tuple[str, str], Score]) -> Iterator[str]:
    """Warn about entered points for an exercise that the student's copy of the lesson lacks."""
    for mark in (m for m in marks.values() if m.points is not None and "." in m.exercise):
        score = scores.get((mark.student, mark.exercise[:2]))
        if score and score.work and all(e.id != mark.exercise for e in score.lesson.exercises):
            yield (
                f"The mark for {mark.exercise} of {quoted(mark.student)} is kept, but unused: "
                "their version of the lesson does not have that exercise."
            )


def about_the_upload(records: list[Record], lessons: list[Lesson], file: str) -> Iterator[str]:
    """Warn about each student who has points, but no grade in the platform's `file`."""
    for record in (record for record in records if record.scores):
        if file == "canvas.csv" and not record.student.id:
            why = "the file's name is not one of Canvas's"
        elif record.total(lessons):
            continue
        elif record.ungraded:
            why = "a file could not be read"
        else:
            why = f"they sent lesson {', '.join(record.scores)} instead"
        yield f"{file} has no grade for {quoted(record.student.label)}: {why}."
