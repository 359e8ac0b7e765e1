"""Grade one folder as one student's work, with no sheets and no cache."""

from pathlib import Path

from labkit.course.contents import Course
from labkit.grading.intake.submitted_files import list_files
from labkit.grading.marks.marks_sheet import Marks
from labkit.grading.marks.scores import Record, score_class
from labkit.grading.marks.students import Student
from labkit.grading.run.cache import Cache
from labkit.grading.run.judging import ready_judge
from labkit.grading.run.program_results import with_programs
from labkit.grading.run.uploads import grade_files


def grade_folder(folder: Path, course: Course, only: list[str]) -> Record:
    """Grade with no sandbox. That is for the instructor's own answers, or inside a container."""
    files = list_files(folder, folder.parent)
    judge, cache = ready_judge(course, [], sandboxed=False), Cache(None, course, sandboxed=False)
    uploads = list(grade_files(files, course, only, judge, cache, workers=1))
    students = with_programs({Student("student"): uploads}, judge.sandbox, cache, workers=1)
    [record] = score_class(students, Marks(), course, only)
    return record
