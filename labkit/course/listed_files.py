"""Find the files that a course's `files` names, and refuse those that students must not get."""

import os
from collections.abc import Iterable
from pathlib import Path

from labkit.course.contents import Course
from labkit.course.data_files import files_in
from labkit.errors import BadInput

MOST_FILES = 1000
MOST_BYTES = 500 * 10**6


def listed_files(
    names: Iterable[str], course_file: Path, lessons: Iterable[Path]
) -> dict[str, Path]:
    """Find each file, by the path that it has in a student's folder.

    That is its path from the folder of a lesson, so the lesson's links to it keep working. For a
    file elsewhere, it is the path from the course file.
    """
    top = Path(os.path.abspath(course_file.parent))  # noqa: PTH100 - links must stay as they are
    folders = {Path(os.path.abspath(each.parent)) for each in lessons}  # noqa: PTH100
    starts = sorted({top} | {each for each in folders if each.is_relative_to(top)}, reverse=True)
    found: dict[str, Path] = {}
    for file in (file for name in names for file in _files_at(name, top, course_file)):
        name = next(file.relative_to(s) for s in starts if file.is_relative_to(s)).as_posix()
        if found.setdefault(name, file) != file:
            raise BadInput(
                f"{found[name]} and {file} would both be {name} for students. Rename one."
            )
    if len(found) > MOST_FILES or sum(file.stat().st_size for file in found.values()) > MOST_BYTES:
        raise BadInput(
            f"`files` in {course_file} comes to over {MOST_FILES:,} files or 500 MB. Put large "
            "data on the cluster, or where students can download it."
        )
    return found


def _files_at(name: str, top: Path, course_file: Path) -> list[Path]:
    path = Path(os.path.normpath(top / name.replace("\\", "/")))
    start = f"`files` in {course_file} names {name!r}"
    if top not in path.parents:
        raise BadInput(f"{start}. Name files or folders inside {top}, by their paths from there.")
    if not (files := [path] if os.path.isfile(path) else files_in(path)):  # noqa: PTH113
        raise BadInput(f"{start}, and there is no file at {path}. Check the name; `*` is not read.")
    for file in (file for file in files if not os.access(file, os.R_OK)):
        raise BadInput(f"{start}, and {file} cannot be read. Check its permissions.")
    return files


def refuse_private_files(course: Course) -> None:
    """Refuse a listed file that holds answers, rubrics or secret tests, or a lesson's name."""
    secret = [added.file for added in course.added if added.is_secret]
    private = {file.resolve(): "holds secret exercises" for file in secret}
    private[course.file.resolve()] = "is the course file"
    lessons = {course.start_page.name, *(each.file.name for each in course.lessons.values())}
    for name, file in course.files.items():
        why = private.get(file.resolve())
        if file.resolve().is_relative_to(course.solutions.resolve()):
            why = "is a model answer"
        elif name in lessons or name in ("course.toml", "00_start.ipynb"):
            why = "has the name of a lesson or of the course file"
        if why:
            raise BadInput(
                f"`files` in {course.file} would give students {file}, which {why}. Name only "
                "what they need beside the lessons."
            )
