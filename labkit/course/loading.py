"""Load a course from its course file, and refuse one whose parts do not fit together."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labkit.course.answers.cells import Unreadable, cells_of, read_lesson
from labkit.course.as_taught import lesson_as_taught
from labkit.course.contents import AddedExercise, Course, Lesson
from labkit.course.course_file import About, CourseFile
from labkit.course.editions import Given, given_in, is_current_format
from labkit.course.listed_files import listed_files, refuse_private_files
from labkit.course.questions import question_text
from labkit.errors import BadInput
from labkit.exercises import Exercise
from labkit.exercises.exercise_files import checks_file_of, load_added_exercises, load_checks
from labkit.exercises.programs.program_source import plain_source
from labkit.files.folders import course_folder
from labkit.files.toml_files import read_toml

COURSE_FILE = "course.toml"
START_PAGE = "00_start.ipynb"

LESSON_NAME = re.compile(r"(?!00)[0-9]{2}_.+\.ipynb")  # 00 is the start page


def labkit_course_file() -> Path:
    """Return the course file that lists labkit's own lessons."""
    return course_folder("notebooks") / COURSE_FILE


def load_course(file: Path | None = None) -> Course:
    """Load a course. The default is course.toml in the current folder, or else labkit's own."""
    if file is None:
        file = Path(COURSE_FILE) if Path(COURSE_FILE).exists() else labkit_course_file()
    settings = read_toml(file, CourseFile, "course file")
    added = [
        AddedExercise(definition, file.parent / name, name in settings.secret_exercises)
        for name in (*settings.exercises, *settings.secret_exercises)
        for definition in load_added_exercises(file.parent / name)
    ]
    notebooks = _notebooks(settings, file)
    files = listed_files(settings.files, file, notebooks.values())
    lessons = {
        number: _described(_lesson(notebook, position, settings, added), settings, files)
        for position, (number, notebook) in enumerate(notebooks.items())
    }
    course = Course(settings, file, lessons, _start_page(settings, file), files)
    refuse_private_files(course)
    _refuse_misplaced_additions(course, added)
    _refuse_unknown_ids(course)
    return course


def _notebooks(settings: CourseFile, file: Path) -> dict[str, Path]:
    """Find the notebooks that `lessons` names, by number and in the course's order."""
    if settings.lessons is None:
        return _labkit_notebooks()
    if not settings.lessons:
        raise BadInput(
            f"`lessons` in {file} is empty. Name some, or delete it for all of labkit's."
        )
    notebooks: dict[str, Path] = {}
    for entry in settings.lessons:
        notebook = _by_path(entry, file) if entry.endswith(".ipynb") else _by_number(entry, file)
        number = notebook.name[:2]
        if number in notebooks:
            raise BadInput(
                f"`lessons` in {file} has lesson {number} twice: {notebooks[number].name} and "
                f"{notebook.name}. Delete one, or give your own lesson another number."
            )
        notebooks[number] = notebook
    return notebooks


def labkit_settings() -> CourseFile:
    """Read labkit's own course file. In a handout, that is the one which the handout came with."""
    return read_toml(labkit_course_file(), CourseFile, "course file")


def _labkit_notebooks() -> dict[str, Path]:
    entries = labkit_settings().lessons or ()
    return {Path(entry).name[:2]: course_folder("notebooks") / entry for entry in entries}


def _start_page(settings: CourseFile, file: Path) -> Path:
    if settings.start_page is None:
        return course_folder("notebooks") / START_PAGE
    _answer_cells_in(page := file.parent / settings.start_page)  # refuse one that cannot be read
    return page


def _by_number(entry: str, file: Path) -> Path:
    """Find one of labkit's lessons, which may be written as 3, 03 or 03_sequential."""
    notebooks = _labkit_notebooks()
    for number, notebook in notebooks.items():
        if entry.zfill(2) in (number, notebook.stem):
            return notebook
    raise BadInput(
        f"`lessons` in {file} names {entry!r}, and labkit has no such lesson. Choose from "
        f'{", ".join(notebooks)}, or give the path of your own notebook, as in "20_heat.ipynb". '
        "The start page needs no entry."
    )


def _by_path(entry: str, file: Path) -> Path:
    notebook = file.parent / entry
    if not notebook.is_file():
        raise BadInput(
            f"`lessons` in {file} names {entry!r}, and there is no file at {notebook}. Paths start "
            'from the course file. Name one of labkit\'s lessons by its number, as in "03".'
        )
    if not LESSON_NAME.fullmatch(notebook.name):
        raise BadInput(
            f"The name of the lesson {notebook} must begin with a number from 01 to 99 and `_`, "
            "as in 20_heat.ipynb. Rename it."
        )
    return notebook


def _lesson(
    notebook: Path, position: int, settings: CourseFile, added: list[AddedExercise]
) -> Lesson:
    added_here = tuple(each for each in added if each.definition.id[:2] == notebook.name[:2])
    checks = checks_file_of(notebook)
    if not checks.exists() and _is_labkits(notebook):  # a translation needs no checks of its own
        checks = checks_file_of(course_folder("notebooks") / notebook.name)
    defined = [*_exercises_of(notebook, checks), *(a.definition.exercise() for a in added_here)]
    exercises = tuple(replace(e, points=settings.points.get(e.id, e.points)) for e in defined)
    since = read_lesson(notebook).since
    return Lesson(
        notebook, checks, position, exercises, frozenset(settings.drop), added_here, since
    )


def has_labkits_checks(lesson: Lesson) -> bool:
    """Say whether a lesson's exercises are labkit's own, even if it has been translated."""
    return lesson.checks == checks_file_of(course_folder("notebooks") / lesson.file.name)


def _is_labkits(notebook: Path) -> bool:
    """Say whether a notebook is one of labkit's lessons, or a copy that has kept its name."""
    return notebook.name in (labkit_settings().lessons or ())


def _described(lesson: Lesson, settings: CourseFile, files: dict[str, Path]) -> Lesson:
    """Add the lesson's title, questions and rubrics, and the starters that are files."""
    taught = lesson_as_taught(lesson)
    usual = labkit_settings() if _is_labkits(lesson.file) else settings
    own = settings.about.get(lesson.number, About()).model_dump(exclude_unset=True)
    markdown = "\n".join(cell.source for cell in cells_of(lesson.file) if not cell.is_code)
    heading = re.search(rf"(?m)^# +(?:{lesson.number}\W+)?(.+)", markdown)
    starters = {e.name: files[e.name] for e in lesson.exercises if e.name in files}
    return replace(
        lesson,
        exercises=tuple(_starting_from(starters.get(e.name), e) for e in lesson.exercises),
        title=heading[1] if heading else lesson.stem[3:],
        about=usual.about.get(lesson.number, About()).model_copy(update=own),
        questions={e.id: question_text(taught["cells"], e.id) for e in lesson.exercises},
        rubrics=usual.rubrics | settings.rubrics,
        given=given_in(taught) or Given(),
    )


def _starting_from(file: Path | None, exercise: Exercise) -> Exercise:
    """A program that students get as one of the course's `files` is that exercise's starter."""
    if file is None or exercise.kind != "program":
        return exercise
    return replace(exercise, starter=plain_source(file.read_bytes()).decode(errors="replace"))


def _exercises_of(notebook: Path, checks: Path) -> list[Exercise]:
    """Load a lesson's checks file. Only a lesson with no answer cells may lack one."""
    number = notebook.name[:2]
    asked = _answer_cells_in(notebook)
    exercises = load_checks(checks) if checks.exists() else []
    for exercise in exercises:
        if exercise.id[:2] != number:
            raise BadInput(f"The id {exercise.id} in {checks} must begin with {number}. Change it.")
        if _is_repeated(exercise, exercises):
            raise _repeated(exercise.id, checks)
    if asked and not exercises:
        raise BadInput(
            f"{notebook} has answer cells for {', '.join(asked)}, but no checks. Define those "
            f"exercises in {checks}."
        )
    return exercises


def _answer_cells_in(notebook: Path) -> list[str]:
    try:
        cells = cells_of(notebook)
        if not is_current_format(json.loads(notebook.read_bytes())):
            raise Unreadable("It is not in Jupyter's present format")
        return sorted({marker for cell in cells for marker in cell.markers})
    except OSError as error:
        raise BadInput(
            f"Cannot read {notebook}: {error.strerror}. Put it back. To leave a lesson out, name "
            'the others in a course file, as in lessons = ["02", "03"].'
        ) from None
    except (Unreadable, ValueError) as reason:
        cause = str(reason).partition(". ")[0]  # the rest is advice about a student's upload
        raise BadInput(f"Cannot read {notebook}. {cause}. Save it again from Jupyter.") from None


def _is_repeated(exercise: Exercise, lesson: Sequence[Exercise]) -> bool:
    """Say whether an id or a name is used twice. Several exercises may test one program."""
    namesakes = [other for other in lesson if other.name == exercise.name]
    is_one_program = {(e.kind, e.starter) for e in namesakes} == {("program", exercise.starter)}
    has_twin = sum(other.id == exercise.id for other in lesson) > 1
    return has_twin or (len(namesakes) > 1 and not is_one_program)


def _repeated(exercise_id: str, file: Path) -> BadInput:
    return BadInput(
        f"Exercise {exercise_id} in {file} shares its id or its name with another. "
        "Change one of them. Exercises that test one program need the same starter."
    )


def _refuse_misplaced_additions(course: Course, added: list[AddedExercise]) -> None:
    for each in added:
        exercise = each.definition.exercise()
        if (lesson := course.lessons.get(exercise.id[:2])) is None:
            raise BadInput(
                f"Exercise {exercise.id} in {each.file} is in no lesson of the course. "
                f"Choose from {', '.join(course.lessons)}."
            )
        if _is_repeated(
            _starting_from(course.files.get(exercise.name), exercise), lesson.exercises
        ):
            raise _repeated(exercise.id, each.file)
    names = [file.name for file in {each.file for each in added}]
    if len(set(names)) < len(names):
        raise BadInput(f"Two files of exercises in {course.file} have the same name. Rename one.")


def _refuse_unknown_ids(course: Course) -> None:
    for number in course.settings.about.keys() - course.lessons.keys() - _labkit_notebooks().keys():
        raise BadInput(
            f"{course.file} has [about.{number}], but `lessons` has no lesson {number}. Add the "
            "lesson there, or delete the table."
        )
    for exercise_id in (*course.settings.points, *course.settings.drop, *course.settings.rubrics):
        if exercise_id not in course.exercises:
            raise BadInput(
                f"{course.file} names the exercise {exercise_id!r}, which is in none of its "
                'lessons. Write the id as the lesson does, as in "03.2", or delete it.'
            )
