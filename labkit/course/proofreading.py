"""Look through a course for what would go wrong once students have it."""

import re
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random

from labkit.course.answers.cells import cells_of, read_lesson, read_notebook
from labkit.course.answers.search import find_answers
from labkit.course.as_taught import lesson_as_taught
from labkit.course.contents import Course, Lesson
from labkit.course.data_files import with_data
from labkit.course.editions import notebook_bytes
from labkit.course.loading import LESSON_NAME, labkit_settings
from labkit.course.model_answers import read_model_answers
from labkit.course.pictures import pictures_in
from labkit.course.program_cells import written_program
from labkit.errors import BadInput
from labkit.exercises.exercise import Exercise
from labkit.exercises.programs.program_source import is_attempt
from labkit.exercises.starters import text_in
from labkit.exercises.verdict import judge


def refuse_faults(course: Course) -> None:
    """Refuse a course that would give an answer away, or in which work could be lost."""
    _refuse_shared_program_names(course)
    models = read_model_answers(course)
    for lesson in course.lessons.values():
        _refuse_missing_blanks(lesson)
        _refuse_taken_program_names(lesson)
        if given := list(_answered_in(lesson, models)):
            raise BadInput(
                f"{lesson.file} holds an answer to {', '.join(given)}. Keep a copy elsewhere, and "
                "put the blanks or starters back. A blank is `...` in every language. For labkit's "
                "own lessons in a clone, `git restore notebooks` does that."
            )
        for exercise in (
            e for e in lesson.exercises if e.kind == "program" and e.name in course.files
        ):
            _refuse_bad_starter(course.files[exercise.name], exercise, lesson, models)


def _refuse_bad_starter(
    file: Path, exercise: Exercise, lesson: Lesson, models: dict[str, str]
) -> None:
    """Look at a program that students get as a file, and then edit."""
    if exercise.starter.split() == models.get(exercise.id, "?").split():
        raise BadInput(f"{file} is the model answer to {exercise.id}. Put the starter back.")
    cells = read_notebook(notebook_bytes(lesson_as_taught(lesson))).cells
    if written_program(cells, exercise) is not None:
        raise BadInput(
            f"A cell of lesson {lesson.number} would overwrite students' work in {file}. Delete "
            f'it, or give the added exercise {exercise.id} hand_in="file".'
        )


def _refuse_missing_blanks(lesson: Lesson) -> None:
    present = {marker for cell in cells_of(lesson.file) for marker in cell.markers}
    present |= {added.definition.id for added in lesson.added}
    for exercise in (e for e in lesson.exercises if e.kind != "program" and e.id not in present):
        raise BadInput(
            f"{lesson.file} has no cell for the answer to {exercise.id}. Begin that cell with the "
            f"line `# exercise {exercise.id}`, which stays in English."
        )


def _refuse_taken_program_names(lesson: Lesson) -> None:
    """An added program must not have the name of one that the lesson writes for another purpose."""
    added = {each.definition.id: each.definition for each in lesson.added}
    own = {each.name for each in lesson.exercises if each.id not in added}
    programs = (e.exercise() for e in added.values() if e.kind == "program" and e.name not in own)
    for exercise in programs:
        text = written_program(cells_of(lesson.file), exercise)
        if text and is_attempt(text, exercise):
            raise BadInput(
                f"{lesson.file} writes {exercise.name}, and that is not the exercise's `starter`. "
                f"Give the file of exercise {exercise.id} another name."
            )


def _answered_in(lesson: Lesson, models: dict[str, str]) -> Iterator[str]:
    """Yield the id of each exercise that the lesson's own notebook answers."""
    notebook = read_lesson(lesson.file)
    for answer in find_answers(notebook, lesson):
        exercise, model = answer.exercise, models.get(answer.exercise.id, "")
        if exercise.kind == "program":
            text = (written_program(notebook.cells, exercise) or b"").decode()
        else:
            texts = (
                text_in(c.source, exercise) for c in notebook.cells if exercise.id in c.markers
            )
            text, model = "".join(texts), text_in(model, exercise)
        if not text:
            is_answered = bool(answer.text)
        else:
            is_answered = is_attempt(text.encode(), exercise) and not _is_a_start(
                text, exercise, model
            )
        if is_answered:
            yield exercise.id


def _is_a_start(text: str, exercise: Exercise, model: str) -> bool:
    """Say whether a text that is not the declared starter still leaves the work to the student.

    A translator changes a starter's words, so its check decides.
    """
    if text.split() == model.split() or not (exercise.starter or exercise.kind == "program"):
        return False
    if exercise.kind in ("prose", "lab"):  # no check can tell
        return True
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, exercise.name)).write_text(text, encoding="utf-8")
        verdict = judge(exercise, file if exercise.kind == "program" else text, Random(0))
    return verdict.outcome in ("wrong", "partly")


def _refuse_shared_program_names(course: Course) -> None:
    """A student keeps all lessons in one folder, so another lesson must not write the same file."""
    programs = [each for each in course.exercises.values() if each.kind == "program"]
    for program, lesson in product(programs, course.lessons.values()):
        is_asked = any(each.name.lower() == program.name.lower() for each in lesson.exercises)
        is_written = written_program(cells_of(lesson.file), program) is not None
        if lesson.number != program.id[:2] and (is_asked or is_written):
            raise BadInput(
                f"Exercise {program.id} and lesson {lesson.number} both write {program.name}, so "
                "one would overwrite a student's work on the other. Rename the exercise's file."
            )


def omissions(course: Course) -> Iterator[str]:
    """Warn of what students need and will not get, and of what they get and should not."""
    for lesson in course.lessons.values():
        if lacking := [number for number in lesson.about.after if number not in course.lessons]:
            yield (
                f"Lesson {lesson.number} builds on lesson {' and '.join(lacking)}, which the "
                "course leaves out. If students know that already, set `after` under "
                f"[about.{lesson.number}]."
            )
        known = (course.lessons[n] for n in lesson.about.after if n in course.lessons)
        if later := [each.number for each in known if each.position > lesson.position]:
            yield f"Lesson {lesson.number} builds on {' and '.join(later)}, which comes after it."
        text = _text_of(lesson)
        yield from _secrets_given_away(lesson, text, course)
        for name in _mentioned_but_not_given(lesson, text, course):
            is_answer = (
                (lesson.file.parent / name).resolve().is_relative_to(course.solutions.resolve())
            )
            advice = "It is a model answer, so remove that." if is_answer else "Add it to `files`."
            yield f"{lesson.file.name} mentions {name}, which is not handed out. {advice}"
    given = {*course.files, *(lesson.file.name for lesson in course.lessons.values())}
    given |= set(labkit_settings().lessons or ())
    for folder in sorted(
        {course.file.parent, *(each.file.parent for each in course.lessons.values())}
    ):
        for file in sorted(folder.glob("*.ipynb")):
            if LESSON_NAME.fullmatch(file.name) and file.name not in given:
                yield f"{file} is not in the course. To teach it, add it to `lessons`."


def _text_of(lesson: Lesson) -> str:
    return "\n".join([*(cell.source for cell in cells_of(lesson.file)), *lesson.questions.values()])


def _secrets_given_away(lesson: Lesson, text: str, course: Course) -> Iterator[str]:
    """Warn of a file in `files` that a secret check may read, and that the lesson never names."""
    for secret in sorted({each.file for each in lesson.added if each.is_secret}):
        data = {file.resolve() for file in with_data(secret).values()}
        read = (name for name, file in course.files.items() if file.resolve() in data)
        if names := [name for name in read if Path(name).stem not in text]:
            yield (
                f"Students get {', '.join(names[:5])}, which the secret {secret.name} may read. If "
                "that gives a test away, move it out of `files` before you share the handout."
            )


def _mentioned_but_not_given(lesson: Lesson, text: str, course: Course) -> list[str]:
    """List the files beside a lesson whose names are in it, and that it does not write itself."""
    names = set(re.findall(r"(?<![\w/.-])(?:\./)?(\w[\w/.-]{0,200}\.\w+)", text))
    names -= {*course.files, *re.findall(r"(?m)^%%writefile +(\S+)", text), course.file.name}
    names -= {added.file.name for added in course.added}
    # labkit's own pictures are handed out unasked. A translator's copy of one is not.
    names -= {n for n, file in pictures_in(lesson.file).items() if file == lesson.file.parent / n}
    beside = (name for name in names if (lesson.file.parent / name).is_file())
    return sorted(name for name in beside if not name.endswith(".ipynb"))
