"""Find a student's program for an exercise: in a file of theirs, or in their notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from labkit.course.answers.cells import Notebook, Unreadable
from labkit.course.program_cells import written_program
from labkit.exercises.exercise import Exercise
from labkit.exercises.programs.program_source import LARGEST_SOURCE, is_attempt, plain_source
from labkit.grading.intake.submitted_files import File

# What Canvas, and Moodle without folders, put before a file's own name.
_PLATFORM = r"(?:.*?_[a-z0-9]+_(?P<upload>[0-9]{1,20})_|.*_assignsubmission_file_)"
_WRITEFILE = re.compile(r"%+writefile\b")


@dataclass(frozen=True)
class HandedIn:
    """The program that counts as a student's answer to an exercise."""

    content: bytes = b""  # empty if there is no attempt
    doubt: str = ""  # why a person should look at it, unless it passes


def find_program(exercise: Exercise, notebook: Notebook, file: File, own: list[File]) -> HandedIn:
    """Find the program that goes with the notebook in `file`, whose student also sent `own`.

    The file beside the notebook comes first, because `check_answer` reads that. Next come the
    `%%writefile` cells, and last a file in a folder that has no notebook.
    """
    ranks = {each: rank for each in own if (rank := _rank(each, exercise.name))}
    copies = sorted(ranks, key=ranks.__getitem__, reverse=True)
    taken = {each.parts[:-1] for each in own if each.path.lower().endswith(".ipynb")}
    beside = [each for each in copies if each.parts[:-1] == file.parts[:-1]]
    apart = [each for each in copies if each not in beside and each.parts[:-1] not in taken]
    in_cells = written_program(notebook.cells, exercise)
    versions, doubts = {}, []
    for each in [*beside, None, *apart]:
        where = each.path if each else "the `%%writefile` cell"
        try:
            content = each.read(LARGEST_SOURCE + 1) if each else in_cells or b""
        except Unreadable as reason:
            doubts.append(f"{where} was not read. {reason}")
            continue
        if is_attempt(content, exercise):
            versions[where] = content
    if not versions:
        doubts += _near_misses(exercise, notebook, [f for f in own if f not in beside + apart])
        if in_cells is None and not beside + apart:
            doubts.append(f"No cell writes `{exercise.name}`, and no such file came with it.")
        return HandedIn(doubt=next(iter(doubts), ""))
    (counted, content), *others = versions.items()
    for where, other in others:
        if plain_source(other) != plain_source(content):
            doubts.append(f"The program in {counted} counted, but {where} differs.")
    return HandedIn(content, next(iter(doubts), ""))


def is_copy_of(file: File, name: str) -> bool:
    """Say whether a file was called `name` before it was saved, downloaded or uploaded."""
    return _rank(file, name) is not None


def _rank(file: File, name: str) -> tuple[int, bool] | None:
    """Rank a file among the copies of `name`, or return None if it is not one.

    Canvas's latest upload ranks highest, and a file with the very name ranks above a renamed copy.
    """
    path = PurePosixPath(name)
    # A browser adds (1) to a second copy, Canvas adds -1, and Notepad adds .txt.
    stem = rf"{re.escape(path.stem)}(?: ?\([0-9]+\))?"
    pattern = rf"(?:{_PLATFORM}{stem}(?:-[0-9]+)?|{stem}){re.escape(path.suffix)}(?:\.txt)?"
    found = re.fullmatch(pattern, file.parts[-1], re.IGNORECASE)
    return (int(found["upload"] or 0), file.parts[-1] == name) if found else None


def _near_misses(exercise: Exercise, notebook: Notebook, spare: list[File]) -> Iterator[str]:
    """Yield each sign of a program that was written, but is not where it would count."""
    name, suffix = exercise.name, PurePosixPath(exercise.name).suffix.lower()
    for cell in notebook.cells:
        is_meant = exercise.id in cell.markers or (cell.is_code and name in cell.source)
        writes = written_program([cell], exercise) is not None
        if is_meant and not writes and _WRITEFILE.search(cell.source):
            yield f"A cell has `%%writefile`, but does not write `{name}`."
    for file in spare:
        if suffix and file.path.lower().endswith(suffix):
            yield f"`{name}` is not answered, but {file.path} was handed in."
