"""The course as an instructor teaches it: labkit's lessons, changed by a course file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from labkit.errors import BadInput
from labkit.exercises import LESSONS, all_exercises
from labkit.exercises.exercise import Exercise
from labkit.exercises.own import OwnExercise, load_exercises
from labkit.files.folders import course_folder
from labkit.files.toml_files import read_toml
from labkit.model import units

DEFAULT_FILE = Path("course.toml")


def _ids_need_quotes(points: Any) -> Any:
    if isinstance(points, dict) and any(isinstance(value, dict) for value in points.values()):
        raise ValueError('put each id in quotes, as in "03.1" = 4')
    return points


def _enough_for_numba(memory: str) -> str:
    if units.parse_memory(memory) < units.GIB:
        raise ValueError("numba alone needs most of 1G, so give at least that")
    return memory


class CourseFile(BaseModel):
    """The keys of a course file. docs/instructors.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1]
    site: str | None = None
    points: Annotated[
        dict[str, Annotated[float, Field(ge=0, le=1000)]], BeforeValidator(_ids_need_quotes)
    ] = {}
    drop: tuple[str, ...] = ()
    exercises: tuple[str, ...] = ()
    secret_exercises: tuple[str, ...] = ()
    seconds: int = Field(default=10, ge=1, le=600)
    memory: Annotated[str, AfterValidator(_enough_for_numba)] = "2G"


@dataclass(frozen=True)
class Added:
    own: OwnExercise
    file: Path
    is_secret: bool  # students get the question, but not the check


@dataclass(frozen=True)
class Lesson:
    stem: str  # as in 03_sequential
    exercises: tuple[Exercise, ...]  # with the instructor's points
    dropped: frozenset[str]
    added: tuple[Added, ...]

    @property
    def number(self) -> str:
        return self.stem[:2]

    @property
    def file(self) -> Path:
        return course_folder("notebooks") / f"{self.stem}.ipynb"

    @property
    def marked(self) -> list[Exercise]:
        return [exercise for exercise in self.exercises if exercise.id not in self.dropped]

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.marked)


@dataclass(frozen=True)
class Course:
    settings: CourseFile
    file: Path | None
    lessons: dict[str, Lesson]  # by number

    @property
    def exercises(self) -> dict[str, Exercise]:
        return {e.id: e for lesson in self.lessons.values() for e in lesson.exercises}

    @property
    def added(self) -> list[Added]:
        return [each for lesson in self.lessons.values() for each in lesson.added]

    def numbers_of(self, names: Iterable[str]) -> list[str]:
        """Lessons as a person types them: 3, 03, 03_sequential, or several with commas."""
        numbers = set()
        for name in re.findall(r"[^\s,]+", " ".join(names)):
            numbers.add(number := name.partition("_")[0].zfill(2))
            if number not in self.lessons:
                known = ", ".join(self.lessons)
                raise BadInput(f"There is no lesson {name!r} with exercises. Choose from {known}.")
        return sorted(numbers)


def load_course(file: Path | None = None) -> Course:
    """With no file, course.toml in the current folder if there is one."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    settings = read_toml(file, CourseFile, "course file") if file else CourseFile(version=1)
    added = _added_exercises(settings, file.parent) if file else []
    exercises = [
        replace(exercise, points=settings.points.get(exercise.id, exercise.points))
        for exercise in (*all_exercises().values(), *(each.own.exercise() for each in added))
    ]
    lessons = {
        f"{number:02}": Lesson(
            f"{number:02}_{topic}",
            tuple(exercise for exercise in exercises if int(exercise.id[:2]) == number),
            frozenset(settings.drop),
            tuple(each for each in added if int(each.own.id[:2]) == number),
        )
        for number, topic in enumerate(LESSONS, start=1)
    }
    course = Course(settings, file, lessons)
    _refuse_clashes(course, added)
    return course


def _added_exercises(settings: CourseFile, folder: Path) -> list[Added]:
    return [
        Added(own, folder / name, name in settings.secret_exercises)
        for name in (*settings.exercises, *settings.secret_exercises)
        for own in load_exercises(folder / name)
    ]


def _refuse_clashes(course: Course, added: list[Added]) -> None:
    for each in added:
        own, where = each.own, f"Exercise {each.own.id} in {each.file}"
        if (lesson := course.lessons.get(own.id[:2])) is None:
            raise BadInput(f"{where} is in no lesson. Choose from {', '.join(course.lessons)}.")
        if sum(own.id == other.id or own.name == other.name for other in lesson.exercises) > 1:
            raise BadInput(f"{where} shares its id or its name with another. Change one of them.")
    names = [file.name for file in {each.file for each in added}]
    if len(set(names)) < len(names):
        raise BadInput(f"Two files of exercises in {course.file} have one name. Rename one.")
    for exercise_id in (*course.settings.points, *course.settings.drop):
        if exercise_id not in course.exercises:
            raise BadInput(
                f"{course.file} names the exercise {exercise_id!r}, and there is none. Write it as "
                'the lesson does, as in "03.2".'
            )
