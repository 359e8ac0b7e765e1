"""Grade a whole class, and write all the results into one folder."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from labkit.course.contents import Course, Lesson
from labkit.errors import BadInput, LabkitError
from labkit.files.whole_writes import write_whole
from labkit.grading.export import gradebooks, moodle, notes, pages
from labkit.grading.intake.submitted_files import list_files
from labkit.grading.marks.marks_sheet import alone_in, read_marks, write_marks
from labkit.grading.marks.roster import Attendance, Person, read_roster, take_attendance
from labkit.grading.marks.scores import Record, assigned_lessons, score_class
from labkit.grading.marks.shared_work import flag_shared_work
from labkit.grading.marks.students import Student, by_student
from labkit.grading.run.accounting_check import Lookup, held_against_accounting
from labkit.grading.run.cache import Cache
from labkit.grading.run.judging import ready_judge
from labkit.grading.run.program_results import with_programs
from labkit.grading.run.uploads import grade_files
from labkit.model import units
from labkit.montecarlo.work import usable_cpus

Progress = Callable[[int, int], None]  # (files done, files in all)


@dataclass(frozen=True)
class Options:
    """The options of `labkit grade`."""

    only: list[str]  # lessons by number; none means all
    workers: int | None = None
    sandboxed: bool = True
    again: bool = False
    worksheet: Path | None = None
    grade_column: str = "Grade"
    assignment: str | None = None
    accounting: Lookup | None = None  # asks a site about the jobs of lab exercises
    roster: Path | None = None


@dataclass(frozen=True)
class Grades:
    """The outcome of grading a class, from which the command prints its summary."""

    records: list[Record]
    assigned: list[Lesson]
    checked: int  # how many notebooks were run
    reused: int  # how many had their results in the cache
    platform_files: list[str]
    warnings: list[str]
    missing: list[Person]  # on the roster, with no upload


def grade_class(
    path: Path, out: Path, course: Course, options: Options, progress: Progress
) -> Grades:
    """Grade the submissions at `path`, and write the sheets and pages into the folder `out`."""
    # Read all the instructor's files first, so that a mistake in one is reported at once.
    files = list_files(path, out)
    if path.resolve() == out.resolve() or not files:
        raise _nothing_to_grade(path, out)
    file = options.worksheet or moodle.worksheet_beside(path)
    worksheet = moodle.read_worksheet(file, options.grade_column) if file else None
    read_marks(out / "marks.csv", course)
    roster = read_roster(options.roster) if options.roster else []
    private = [each for each in (path, out, file, options.roster) if each]
    judge = ready_judge(course, private, options.sandboxed)
    with alone_in(out):
        if options.again:
            shutil.rmtree(out / ".cache", ignore_errors=True)
        cache = Cache(out / ".cache", course, options.sandboxed)
        workers = options.workers or _usual_workers(course)
        uploads = []
        with closing(grade_files(files, course, options.only, judge, cache, workers)) as graded:
            for upload in graded:
                uploads.append(upload)
                progress(len(uploads), len(files))
        if not (students := by_student(uploads, from_zip=path.is_file())):
            raise _nothing_to_grade(path, out)
        students = with_programs(students, judge.sandbox, cache, workers, progress)
        if options.accounting:
            students = held_against_accounting(students, options.accounting)
        marks = read_marks(out / "marks.csv", course)  # it may have been edited during the run
        records = score_class(students, marks, course, options.only)
        flag_shared_work(records)
        if worksheet:
            moodle.note_lateness(worksheet, records)
        attendance = take_attendance(roster, records) if roster else Attendance()
        warnings = [
            *attendance.warnings,
            *notes.about_other_sheets(out),
            *notes.about_unknown_exercises(uploads),
            *notes.about_marks(marks, records),
            *notes.about_unchecked_answers(records),
            *notes.about_earlier_versions(records, course),
        ]
        assigned = assigned_lessons(records, course, options.only)
        with _warning_of_a_mixture(out):
            write_marks(out / "marks.csv", marks)
            written = _write_for_platforms(out, records, assigned, worksheet, options, warnings)
            write_whole(out / "scores.csv", gradebooks.scores_csv(records, attendance.missing))
            write_whole(out / "points.csv", gradebooks.points_csv(records))
            pages.write_feedback(records, out / "feedback")
            page = pages.class_page(
                records, warnings, attendance.missing, course.settings.late_replaces
            )
            write_whole(out / "class.html", page)
    reused = [work.is_reused for upload in uploads for work in upload.works]
    counts = reused.count(False), reused.count(True)
    return Grades(records, assigned, *counts, written, warnings, attendance.missing)


def _nothing_to_grade(path: Path, out: Path) -> BadInput:
    if path.resolve() == out.resolve():
        return BadInput(f"The grades would land among the submissions in {path}. Change --out.")
    return BadInput(
        f"{path} holds no notebook. Put the zip from Canvas or Moodle there, or a folder for each "
        "student, or the .ipynb files themselves."
    )


def _usual_workers(course: Course) -> int:
    """Choose one worker for each core, or fewer if their memory limits would not all fit."""
    fit = psutil.virtual_memory().available // units.parse_memory(course.settings.memory)
    return max(1, min(usable_cpus(), fit))


@contextmanager
def _warning_of_a_mixture(out: Path) -> Iterator[None]:
    """Add a warning to any error or Ctrl-C that stops the writing of the results.

    No file is ever half written, but the folder may then hold files from two different runs.
    """
    warning = f"Some files in {out} may be from an earlier run. Grade again before you upload any."
    try:
        yield
    except LabkitError as error:
        raise LabkitError(f"{error}\n{warning}") from None
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(warning)
        raise


def _write_for_platforms(
    out: Path,
    records: list[Record],
    assigned: list[Lesson],
    worksheet: moodle.Worksheet | None,
    options: Options,
    warnings: list[str],
) -> list[str]:
    """Write the files for Canvas or Moodle and return their names. This adds to `warnings`."""
    students, texts = [record.student for record in records], {}
    groups: dict[Student, list[str]] = {}
    canvas = [student for student in students if student.platform == "canvas"]
    if any(student.id for student in canvas):
        texts["canvas.csv"] = gradebooks.canvas_csv(records, assigned, options.assignment)
    elif canvas:
        warnings.append("Canvas hid the students' ids, so enter the scores in SpeedGrader.")
    if worksheet:
        texts["moodle.csv"], more = moodle.fill_in(worksheet, records, assigned)
        groups, about_groups = moodle.group_feedback(worksheet, records)
        warnings += more + about_groups
    elif any(student.platform == "moodle" for student in students):
        warnings.append(
            "For a file to upload to Moodle, grade again with --worksheet FILE (make grade "
            f"WORKSHEET=FILE). {moodle.HOW_TO_GET_ONE} For group work, feedback.zip needs it too."
        )
    for name, text in texts.items():
        write_whole(out / name, text)
        warnings += notes.about_the_upload(records, assigned, name)
    written = list(texts)
    if any(student.feedback_name for student in students):
        pages.write_feedback_zip(records, out / "feedback.zip", groups)
        written.append("feedback.zip")
    for name in {"canvas.csv", "moodle.csv", "feedback.zip"} - set(written):
        (out / name).unlink(missing_ok=True)  # a stale file could be uploaded by mistake
    return written
