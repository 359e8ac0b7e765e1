"""Judge program exercises. The check runs in this process, and each command in a sandbox.

This comes after the other answers. A program may be a file of its own, and whose that is can be
told only once all the notebooks have been read.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from labkit.course.answers.cells import read_notebook
from labkit.exercises.exercise import Exercise, Mistake
from labkit.exercises.programs.program_runner import Runner
from labkit.exercises.programs.program_source import checked_source, plain_source
from labkit.exercises.programs.student_program import StudentProgram
from labkit.exercises.verdict import judge
from labkit.grading.intake.program_files import HandedIn, find_program, is_copy_of
from labkit.grading.run.cache import Cache
from labkit.grading.run.judging import NOT_ANSWERED
from labkit.grading.run.result import Result
from labkit.grading.run.sandbox import Sandbox
from labkit.grading.run.uploads import ONCE_PASSED, Upload, Work, shortened

Student = TypeVar("Student")


@dataclass(frozen=True)
class _Task:
    """One program to judge, and the work to which its result belongs."""

    work: Work
    exercise: Exercise
    handed_in: HandedIn
    once_passed: bool  # as the notebook's saved output says


def with_programs(
    students: dict[Student, list[Upload]],
    sandbox: Sandbox,
    cache: Cache,
    workers: int,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> dict[Student, list[Upload]]:
    """Return each student's uploads, with the results of their programs added to their work."""
    students, stop = _with_loose_programs(students), threading.Event()
    tasks = [task for uploads in students.values() for task in _tasks(uploads)]
    with ThreadPoolExecutor(workers) as pool:
        try:
            finished = pool.map(lambda task: _carry_out(task, sandbox.runner(stop), cache), tasks)
            for done, _ in enumerate(finished, 1):
                progress(done, len(tasks))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return students


def _programs_in(work: Work) -> list[Exercise]:
    return [exercise for exercise in work.lesson.exercises if exercise.kind == "program"]


def _with_loose_programs(students: dict[Student, list[Upload]]) -> dict[Student, list[Upload]]:
    """Give a loose program to the notebook beside it, if only one there asks for it.

    Each loose file counts as a student, which is wrong where the folder is one person's own.
    """
    asked = [
        ((*upload.parts[:-1], name), student)
        for student, uploads in students.items()
        for upload in uploads
        for name in {exercise.name for work in upload.works for exercise in _programs_in(work)}
    ]
    askers = Counter(path for path, _ in asked)
    owners = {path: student for path, student in asked if askers[path] == 1}
    found: dict[Student, list[Upload]] = {}
    for student, uploads in students.items():
        for upload in uploads:
            found.setdefault(owners.get(upload.parts, student), []).append(upload)
    return {student: found[student] for student in students if student in found}


def _tasks(uploads: list[Upload]) -> Iterator[_Task]:
    """Find the programs among one student's uploads."""
    for upload in uploads:
        asked = [(work, exercise) for work in upload.works for exercise in _programs_in(work)]
        if not asked:
            continue
        notebook = read_notebook(upload.file.read())
        for work, exercise in asked:
            others = {other.name for _, other in asked} - {exercise.name}
            own = [u.file for u in uploads if not any(is_copy_of(u.file, name) for name in others)]
            handed_in = find_program(exercise, notebook, upload.file, own)
            yield _Task(work, exercise, handed_in, exercise.id in notebook.shown_as_passed)


def _carry_out(task: _Task, runner: Runner, cache: Cache) -> None:
    """Judge a program, unless its result is in the cache, and add that result to its work."""
    work, exercise, content = task.work, task.exercise, task.handed_in.content
    key = cache.program_key(work.file, work.lesson, exercise.id, content)
    if not content:
        result = Result("not yet", task.handed_in.doubt or NOT_ANSWERED)
    elif kept := cache.load(key):
        result = kept[exercise.id]
    else:
        result, work.is_reused = _judge(exercise, content, runner), False
        if result.outcome != "not checked":  # what was missing may be there the next time
            cache.save(key, {exercise.id: result})
    if result.outcome != "passed":
        doubt = task.handed_in.doubt or result.doubt or (ONCE_PASSED if task.once_passed else "")
        result = replace(result, doubt=doubt)
    text = plain_source(content).decode(errors="replace") if content else ""
    work.texts[exercise.id], work.results[exercise.id] = shortened(text), result


def _judge(exercise: Exercise, content: bytes, runner: Runner) -> Result:
    """Return the result of a program's check. A failed build, a crash or a limit needs a look."""
    doubts: list[str] = []
    try:
        source = checked_source(content, exercise)
        program = StudentProgram(exercise.name, source, runner, doubts.append)
        result = Result.of(judge(exercise, program, Random()))
    except Mistake as mistake:  # the file is no source
        return Result("wrong", str(mistake), str(mistake))
    except Exception as error:  # a bug in the check. Its words may quote a hidden input.
        doubt = f"The check itself stopped with `{type(error).__name__}: {error}`."
        return Result("not checked", "The check could not judge this answer.", doubt[:1000])
    if result.outcome == "passed" or not doubts:
        return result
    return replace(result, doubt=result.doubt or doubts[0])
