"""Go through the written answers in marks.csv, and save each mark as it is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from labkit.course.contents import Course, Lesson
from labkit.errors import BadInput
from labkit.grading.marks.marks_sheet import Mark, alone_in, read_marks, write_marks
from labkit.grading.marks.spreadsheets import parse_points
from labkit.text import format_points, quoted


class Marking:
    """A place among the written answers. They are in order of question, and then of student."""

    def __init__(self, file: Path, course: Course) -> None:
        self.file, self.course = file, course
        self.news = ""  # what the last action did
        self._marks = read_marks(file, course)
        self._has_a_copy = False  # in earlier-marks/, of the sheet as it was before this sitting
        self._last: tuple[str, str] | None = None  # the answer that was marked last
        self._comments: dict[str, dict[str, None]] = {}
        lessons = course.lessons.values()
        written = [each.id for lesson in lessons for each in lesson.marked if each.kind == "prose"]
        self.questions = [key for key in written if self.answers(key)]
        self._order = [(m.student, key) for key in self.questions for m in self.answers(key)]
        if not self._order:
            raise BadInput(
                f"{file} has no written answers of the course {course.file}. Grade the class "
                "first, and name the same folder and course file here."
            )
        self._place = self._next_unmarked(0) or 0

    def answers(self, question: str) -> list[Mark]:
        """List the rows that hold an answer to one question."""
        return [mark for mark in self._marks.values() if mark.exercise == question and mark.answer]

    @property
    def current(self) -> Mark:
        """The answer that is being shown."""
        return self._marks.get(key := self._order[self._place]) or Mark(*key)

    @property
    def question(self) -> str:
        """The id of the current answer's exercise."""
        return self.current.exercise

    @property
    def lesson(self) -> Lesson:
        """The lesson that asks the current question."""
        return self.course.lessons[self.question[:2]]

    @property
    def left(self) -> int:
        """How many answers to all the questions still need a mark."""
        return sum(map(self._needs_a_mark, self._order))

    @property
    def comments(self) -> list[str]:
        """The comments that any answer to this question has had. Each keeps its place."""
        used = (line for mark in self.answers(self.question) for line in mark.comment.split("\n"))
        known = self._comments.setdefault(self.question, {})
        known.update(dict.fromkeys(filter(None, used)))
        return list(known)

    def step(self, by: int) -> None:
        """Move to an answer nearby, whether or not it has a mark."""
        self._place, self.news = min(max(self._place + by, 0), len(self._order) - 1), ""

    def turn_to(self, question: str) -> None:
        """Move to a question's first answer that needs a mark, or else to its first."""
        places = [place for place, key in enumerate(self._order) if key[1] == question]
        self._place = next((p for p in places if self._needs_a_mark(self._order[p])), places[0])

    def give(self, points: str) -> None:
        """Mark the current answer, and move to the next that needs a mark."""
        if (number := parse_points(points)) is None:
            raise BadInput(f"{quoted(points)} is not a number such as 2 or 1.5.")
        self._set_points(self._order[self._place], number)
        if (place := self._next_unmarked(self._place)) is None:
            self.news += " All are marked. Now grade again, to add them to the scores."
        else:
            self._place = place

    def add_half_a_point(self) -> None:
        """Add half a point to the mark that was given last."""
        if self._last and self._last in self._marks:
            self._set_points(self._last, (self._marks[self._last].points or 0) + 0.5)

    def toggle_comment(self, comment: str) -> None:
        """Add a comment to the current answer, or remove it if the answer has it."""
        with self._saving(self._order[self._place]) as mark:
            lines, comment = list(filter(None, mark.comment.split("\n"))), comment.strip()
            kept = [line for line in lines if line != comment]
            mark.comment = "\n".join(kept if comment in lines else [*lines, comment]).strip()
        self.news = "Saved."

    def _set_points(self, key: tuple[str, str], points: float) -> None:
        most = self.course.exercises[key[1]].points
        if points > most:
            raise BadInput(f"Not saved: {points:g} is more than the {most:g} possible.")
        with self._saving(key) as mark:
            mark.points, mark.out_of, mark.changed = points, most, ""
        self._last, self.news = key, f"Saved {format_points(points)} for {key[0]}."

    @contextmanager
    def _saving(self, key: tuple[str, str]) -> Iterator[Mark]:
        """Change one row. The sheet is read again first, in case it was changed elsewhere."""
        with alone_in(self.file.parent):
            seen, self._marks = self._marks.get(key), read_marks(self.file, self.course)
            if not seen or key not in self._marks or self._marks[key].answer_id != seen.answer_id:
                raise BadInput(
                    "Not saved: the class was graded again, and this answer has changed."
                )
            before = replace(self._marks[key])
            try:
                yield self._marks[key]
                write_marks(self.file, self._marks, keep_a_copy=not self._has_a_copy)
            except BaseException:
                self._marks[key] = before  # show only what the sheet really holds
                raise
            self._has_a_copy = True

    def _needs_a_mark(self, key: tuple[str, str]) -> bool:
        mark = self._marks.get(key)
        return mark is not None and (mark.points is None or bool(mark.changed))

    def _next_unmarked(self, start: int) -> int | None:
        places = [*range(start, len(self._order)), *range(start)]
        return next((place for place in places if self._needs_a_mark(self._order[place])), None)
