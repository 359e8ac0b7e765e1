"""Plan a second hearing: which of a notebook's cells to run in IPython, and when to judge.

The quick readings in dependencies.py follow names, so they miss whatever a cell does through a
call, a file or a magic. A second hearing runs the student's own cells in order, as a kernel does.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from labkit.course.answers import doubts
from labkit.course.answers.cells import Notebook
from labkit.course.answers.dependencies import Index, Program
from labkit.course.answers.statements import NO_LITERAL, Parsed
from labkit.exercises.exercise import Exercise


@dataclass(frozen=True)
class Step:
    """Code for IPython to run: a student's cell, or one statement of the lesson's."""

    place: int  # the position of its cell in the notebook
    code: str


@dataclass(frozen=True)
class Hearing:
    """How to give one answer a second hearing, and what could be gained by it."""

    steps: tuple[Step, ...]  # the same for all of a notebook's answers
    start: int  # the position of the answer's marked cell; checks above it saw older attempts
    unchecked: int | None  # the position of the answer's cell, if no cell below checks it
    is_contested: bool  # other cells may change the answer, so even a pass must be confirmed
    shown_as_passed: bool  # by the notebook's saved output


class Replay:
    """A notebook's code, divided into what the student wrote and what came with the lesson."""

    def __init__(
        self, notebook: Notebook, parsed: list[Parsed], lesson: dict[str, Parsed], blanks: set[str]
    ) -> None:
        """`lesson` has the lesson's code cells by source, and `blanks` the gaps for answers."""
        self._cells = cells = notebook.cells
        self._passed, self._blanks = notebook.shown_as_passed, blanks
        self._parsed = {place: parsed[place] for place, cell in enumerate(cells) if cell.is_code}
        self._own = {place for place in self._parsed if cells[place].source not in lesson}
        self._given = {each.code for cell in lesson.values() for each in cell.statements}

    def hearing(self, exercise: Exercise, place: int | None, reading: Program) -> Hearing | None:
        """Plan an answer's hearing, or return None if that could only repeat its reading.

        `place` is the position of the answer's cell, if a cell was seen to define it.
        """
        is_marked = place is not None and exercise.id in self._cells[place].markers
        start = place if place is not None and is_marked else 0
        check = re.compile(rf"check_answer\(\s*.{re.escape(exercise.id)}\b")
        is_contested = self._is_contested(exercise, start, reading, check)
        if not is_contested and doubts.is_self_contained(reading):
            return None
        is_checked = any(cell.is_code and check.search(cell.source) for cell in self._cells[start:])
        unchecked = None if is_checked else place
        return Hearing(self._steps, start, unchecked, is_contested, exercise.id in self._passed)

    def _is_contested(
        self, exercise: Exercise, start: int, reading: Program, check: re.Pattern[str]
    ) -> bool:
        """Say whether the notebook may hand its check something other than this reading."""
        is_literal = len(reading) == 1 and reading[0].literal is not NO_LITERAL
        # Nothing above a literal's own cell can change it.
        everything, students, unread = self._code_from(start if is_literal else 0)
        usual_check = re.compile(rf"{check.pattern}., {exercise.name}[,)]")
        if any(check.search(each.code) and not usual_check.search(each.code) for each in students):
            return True
        if reading:
            return doubts.is_contested(reading, everything, students, unread)
        # No statement defines the name, but it could still get a value, as by `%run`.
        texts = [unread, *(each.code for each in students if not doubts.only_shows(each))]
        return exercise.name in doubts.words_in("\n".join(texts))

    def _code_from(self, start: int) -> tuple[Program, Program, str]:
        """Return all statements from this cell on, the student's own, and their unreadable text."""
        cells = {place: cell for place, cell in self._parsed.items() if place >= start}
        statements = (each for cell in cells.values() for each in cell.statements)
        everything = [each for each in statements if each.code not in self._blanks]
        unread = (self._cells[p].source for p, cell in cells.items() if cell.error)
        return everything, [s for s in everything if s.code not in self._given], "\n".join(unread)

    @cached_property
    def _steps(self) -> tuple[Step, ...]:
        """The student's cells, and between them those of the lesson's statements that matter.

        Those are its `%%writefile` cells, its checks, its blanks, and what defines a name that the
        student uses. The rest only draws figures and runs jobs.
        """
        given = [
            (place, each)
            for place, cell in self._parsed.items()
            if place not in self._own
            for each in cell.statements
        ]
        wanted = {name for place in self._own for name in self._used_in(place)}
        index = Index([each for _, each in given], ())
        needed = self._blanks | {each.code for each in index.needed_for(wanted - {"check_answer"})}
        if wanted & {"site", "laptop"}:
            needed.add("get_ipython().run_line_magic('load_ext', 'labkit')")
        steps = [Step(place, self._cells[place].source) for place in self._own]
        for place, each in given:
            if each.code in needed or each.code.startswith("check_answer("):
                steps.append(Step(place, each.code))
            elif self._parsed[place].file:
                steps.append(Step(place, self._cells[place].source))
        return tuple(sorted(steps, key=lambda step: step.place))

    def _used_in(self, place: int) -> set[str]:
        """Return the names that a cell may read. Inside a magic, any word may be one."""
        cell = self._parsed[place]
        names = {name for each in cell.statements for name in each.uses}
        is_opaque = cell.error or names & doubts.INDIRECT
        return names | doubts.words_in(self._cells[place].source) if is_opaque else names
