"""Collect a written answer. A person marks it, so text anywhere near its question counts."""

import re
from collections.abc import Iterator

from labkit.course.answers.cells import MARKER, Cell, cells_of
from labkit.course.answers.dependencies import Program
from labkit.course.answers.statements import parse_cell
from labkit.course.contents import Lesson
from labkit.course.questions import NEW_VERSION, heading_of
from labkit.exercises.exercise import Exercise

NEARBY_CELLS = 4
FEWEST_WORDS = 3  # shorter text outside the answer's quotes is taken for a typo or a note

_NOT_CODE = {"print", "get_ipython"}  # IPython takes a line that ends in "?" for a call for help
_LESSON_HEADING = re.compile(r"(?m)^(#+ \S+ \d\d\.\w|## \d+\. |## Summary)")


def written_answer(
    exercise: Exercise, lesson: Lesson, cells: list[Cell], attempts: list[int], program: Program
) -> str:
    """Return all the text that a student wrote for a prose exercise.

    `attempts` gives the positions of the cells that try to answer it, and `program` the statements
    that build the answer's text.
    """
    marked = [place for place, cell in enumerate(cells) if exercise.id in cell.markers]
    texts = [_in_cell(exercise, cells[place].source) for place in attempts[-1:]]
    quoted = (each.literal.strip() for each in program if isinstance(each.literal, str))
    texts += [text for text in quoted if text not in ("...", exercise.starter.strip())]
    beside = [] if attempts else [_without_the_blank(exercise, cells[p].source) for p in marked]
    known = _lines_of(lesson)
    for place in marked[-1:] or attempts[-1:]:
        beside += [*_above(cells[:place], exercise, known), *_below(cells[place + 1 :], known)]
    whole = ""
    for text in texts + [text for text in beside if len(text.split()) >= FEWEST_WORDS]:
        if text not in whole:
            whole += f"{text}\n\n"
    return whole.encode(errors="replace").decode().strip()


def _in_cell(exercise: Exercise, source: str) -> str:
    """Return the text between the quotes, or all of the cell if it has more or is not valid."""
    parsed = parse_cell(source)
    if len(parsed.statements) == 1 and not parsed.error:
        text = parsed.statements[0].literal
        if isinstance(text, str):
            return text.strip()
    return _without_the_blank(exercise, source)


def _without_the_blank(exercise: Exercise, source: str) -> str:
    blank = rf'(?m)^{exercise.name} *=|"""|^\.\.\.$|^check_answer\(.*'
    return re.sub(blank, "", MARKER.sub("", source)).replace(exercise.starter.strip(), "").strip()


def _lines_of(lesson: Lesson) -> set[str]:
    texts = [cell.source for cell in cells_of(lesson.file)]
    texts += [added.definition.question for added in lesson.added]
    return {line.strip() for text in texts for line in text.split("\n")} - {""}


def _above(cells: list[Cell], exercise: Exercise, known: set[str]) -> list[str]:
    """Find text that was typed at the end of the question, or between it and the answer's cell."""
    between: list[str] = []
    for cell in reversed(cells[-NEARBY_CELLS:]):
        if cell.source.startswith(NEW_VERSION):
            continue
        *before, question = heading_of(exercise.id).split(cell.source)
        if before and not cell.is_code:
            lines = [] if cell.is_given else question.split("\n")[1:]
            ours = [place for place, line in enumerate(lines) if line.strip() in known]
            # If no line is familiar, the question was worded differently in the student's release.
            return ["\n".join(lines[ours[-1] + 1 :]).strip() if ours else "", *between]
        if _is_the_lessons(cell, known):
            break
        between.insert(0, _words_in(cell))
    return []


def _below(cells: list[Cell], known: set[str]) -> Iterator[str]:
    """Yield the text of the cells that the student inserted under the answer's cell."""
    for cell in cells[:NEARBY_CELLS]:
        if not cell.source.startswith(("check_answer(", NEW_VERSION)):
            if _is_the_lessons(cell, known):
                return
            yield _words_in(cell)


def _is_the_lessons(cell: Cell, known: set[str]) -> bool:
    first = cell.source.strip().partition("\n")[0].strip()
    is_known = cell.is_given or first in known or _LESSON_HEADING.search(cell.source)
    return bool(cell.markers or is_known)


def _words_in(cell: Cell) -> str:
    """Return a cell's prose: all of a Markdown cell, or a code cell that contains no real code."""
    if not cell.is_code:
        return cell.source.strip()
    parsed = parse_cell(cell.source)
    is_code = any(each.binds or each.uses - _NOT_CODE for each in parsed.statements)
    return "" if is_code or re.match(r"\s*[%!]|.*[=:]$", cell.source) else cell.source.strip()
