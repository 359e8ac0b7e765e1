"""What a course contains: its lessons, and their exercises and points."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from labkit.course.course_file import About, CourseFile
from labkit.course.editions import Given
from labkit.errors import BadInput
from labkit.exercises import Exercise, OwnExercise
from labkit.exercises.exercise_files import CHECKS_FOLDER
from labkit.exercises.local_imports import with_helpers


@dataclass(frozen=True)
class AddedExercise:
    """An exercise that the course file adds to a lesson, and the file that defines it."""

    definition: OwnExercise
    file: Path
    is_secret: bool  # students get the question, but not the check


@dataclass(frozen=True)
class Lesson:
    """One notebook of a course, with its exercises as this course counts them."""

    file: Path
    checks: Path  # the file that defines its exercises; a lesson with none may lack it
    position: int  # in the course's order, from 0
    exercises: tuple[Exercise, ...]  # with the course's points, and with those that it adds
    dropped: frozenset[str]  # the ids of exercises that earn no points
    added: tuple[AddedExercise, ...]
    since: dict[str, int] = field(default_factory=dict)  # the version that added an exercise, by id
    title: str = ""
    about: About = field(default_factory=About)
    questions: dict[str, str] = field(default_factory=dict)  # in Markdown, by id
    rubrics: dict[str, str] = field(default_factory=dict)  # by id
    given: Given = field(default_factory=Given)  # what a handout of it would hold today
    is_earlier: bool = False  # this is a student's copy, from before a change
    reworded: frozenset[str] = frozenset()  # the exercises whose question or blank differs in it

    @property
    def version(self) -> int:
        """The first version of the notebook that had all of these exercises."""
        return max((self.since.get(exercise.id, 1) for exercise in self.exercises), default=1)

    def as_in_version(self, version: int) -> "Lesson":
        """Return the lesson without the exercises that were added after this version."""
        kept = (each for each in self.exercises if self.since.get(each.id, 1) <= version)
        return replace(self, exercises=tuple(kept), is_earlier=version < self.version)

    @property
    def stem(self) -> str:
        """The notebook's name without its ending, as in 03_sequential."""
        return self.file.stem

    @property
    def number(self) -> str:
        """The two digits with which the notebook's name and its exercises' ids begin."""
        return self.stem[:2]

    def check_files(self) -> dict[str, Path]:
        """Find the lesson's checks file and its helpers, by their paths from the notebook."""
        found = with_helpers(self.checks) if self.checks.is_file() else {}
        return {f"{CHECKS_FOLDER}/{name}": file for name, file in found.items()}

    @property
    def marked(self) -> list[Exercise]:
        """The exercises that earn points, which is all but the dropped ones."""
        return [exercise for exercise in self.exercises if exercise.id not in self.dropped]

    @property
    def points(self) -> float:
        """The most points that a student can earn in this lesson."""
        return sum(exercise.points for exercise in self.marked)


@dataclass(frozen=True)
class Course:
    """A loaded course: its file, the settings in that file, and its lessons."""

    settings: CourseFile
    file: Path
    lessons: dict[str, Lesson]  # by number, in the course's order
    start_page: Path
    files: dict[str, Path]  # what students get beside the lessons, by its path from them

    @property
    def solutions(self) -> Path:
        """The folder of the instructor's model answers."""
        return self.file.parent / self.settings.solutions

    @property
    def exercises(self) -> dict[str, Exercise]:
        """The exercises of all the lessons, by id."""
        return {e.id: e for lesson in self.lessons.values() for e in lesson.exercises}

    @property
    def added(self) -> list[AddedExercise]:
        """The exercises that the course file adds to lessons."""
        return [each for lesson in self.lessons.values() for each in lesson.added]

    def numbers_of(self, names: Iterable[str]) -> list[str]:
        """Turn lessons as a person types them into their numbers, in the course's order.

        A name may be 3, 03 or 03_sequential, or several of those with commas between them.
        """
        numbers = set()
        for name in re.findall(r"[^\s,]+", " ".join(names)):
            numbers.add(number := name.partition("_")[0].zfill(2))
            if number not in self.lessons:
                known = ", ".join(self.lessons)
                raise BadInput(f"The course has no lesson {name!r}. Choose from {known}.")
        return [number for number in self.lessons if number in numbers]
