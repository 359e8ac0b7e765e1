"""Judge one answer. The check runs in this process, and the student's code in another."""

import hashlib
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from labkit.course.answers.dependencies import Program
from labkit.course.answers.search import Answer
from labkit.course.answers.statements import NO_LITERAL
from labkit.course.contents import Course
from labkit.errors import LabkitError
from labkit.exercises.exercise import Exercise, Mistake, NotYet
from labkit.exercises.student_function import StudentFunction
from labkit.exercises.verdict import Outcome, judge
from labkit.grading.run.answer_process import CannotStart, Stopped, running
from labkit.grading.run.result import Result
from labkit.grading.run.sandbox import NOT_ALLOWED, Sandbox, find_bwrap, threads_in_use
from labkit.model import units

ROUNDS = 3  # a check runs this often, on fresh inputs, so that luck cannot pass a wrong answer
NOT_ANSWERED = "It was not answered."


@dataclass(frozen=True)
class Judge:
    """Judges answers, each in a sandbox of its own. Setting `stop` ends those that are running."""

    sandbox: Sandbox
    stop: threading.Event

    def result_of(self, answer: Answer) -> Result:
        """Judge an answer. It passes if any of the programs that it can be read as passes."""
        if answer.exercise.kind == "prose" and answer.text:
            return Result("written", "")
        if not answer.programs:
            outcome: Outcome = "wrong" if answer.text else "not yet"
            return Result(outcome, answer.problem or NOT_ANSWERED, doubt=answer.problem)
        results = []
        for program in answer.programs:
            results.append(self._try(answer, program))
            if results[-1].outcome == "passed":
                return results[-1]
        if answer.problem:
            return Result("wrong", answer.problem, answer.problem)
        clearest = next((result for result in results if not result.doubt), results[0])
        return replace(clearest, doubt=results[0].doubt)

    def _try(self, answer: Answer, program: Program) -> Result:
        """Run one reading of an answer through its check. A plain literal needs no process."""
        exercise, statements = answer.exercise, [each.code for each in program]
        # Seed the inputs from the answer's text. The same answer then always gets the same mark,
        # and an answer that is edited to fit the inputs in its feedback gets different inputs.
        inputs = Random(hashlib.sha256(ascii((statements, answer.files)).encode()).digest())
        if len(program) == 1 and program[0].literal is not NO_LITERAL:
            return _check(exercise, program[0].literal, inputs)
        with running(exercise, statements, answer.files, self.sandbox, self.stop) as process:
            stopped = ""

            def call(arguments: list[object]) -> object:
                nonlocal stopped
                try:
                    return process.call(arguments)
                except Stopped as reason:
                    stopped = str(reason)
                    raise

            try:
                value = process.value()
            except NotYet:
                return _unfinished(exercise)
            except Mistake as mistake:
                result = Result("wrong", str(mistake))
                stopped = str(mistake) if isinstance(mistake, Stopped) else ""
            else:
                is_function = exercise.kind == "function"
                result = _check(
                    exercise, StudentFunction(exercise.name, call) if is_function else value, inputs
                )
        if result.outcome == "passed":
            return result
        message = f"{process.first_error} {result.message}".strip()
        return Result(result.outcome, message, result.doubt or stopped or process.first_error)


def _check(exercise: Exercise, answer: object, inputs: Random) -> Result:
    for _ in range(ROUNDS):
        try:
            verdict = judge(exercise, answer, inputs)
        except Exception as error:  # a bug in the check, which an unusual answer has exposed
            doubt = f"The check itself stopped with `{type(error).__name__}: {error}`."
            return Result("wrong", "The check could not judge this answer.", doubt[:1000])
        if verdict.outcome == "not yet":
            return _unfinished(exercise)
        if not verdict:
            return Result.of(verdict)
    return Result("passed", verdict.message)


def _unfinished(exercise: Exercise) -> Result:
    needs = f" It also needs {' and '.join(exercise.needs)}." if exercise.needs else ""
    return Result("wrong", f"A `...` or a `raise NotImplementedError` is still in it.{needs}")


def ready_judge(course: Course, hidden: Iterable[Path], sandboxed: bool) -> Judge:
    """Return a judge for this course, whose sandbox cannot see the paths in `hidden`.

    A trial answer is run first, because a broken sandbox would give every student 0.
    """
    plain = Sandbox(
        find_bwrap() if sandboxed else None,
        tuple(path.resolve() for path in (*hidden, *_folders_of(course), Path.home(), Path.cwd())),
        course.settings.seconds,
        units.parse_memory(course.settings.memory),
        threads_in_use(),
    )
    # Root in a container may have no other user to become, or a Python that only root can read.
    for sandbox in [replace(plain, leaves_root=True), plain] if os.getuid() == 0 else [plain]:
        if not (problem := _problem_with(sandbox)):
            return Judge(sandbox, threading.Event())
    if problem.startswith("bwrap:"):
        raise LabkitError(f"{problem}\n{NOT_ALLOWED}")
    raise LabkitError(
        f"A trial answer could not be run: {problem}\nAnswers see only the system's folders and "
        "Python's own. Use the environment that `make grade` builds from the system's Python."
    )


def _folders_of(course: Course) -> set[Path]:
    """Find the folders of the course file, its lessons and its added exercises."""
    lessons = [lesson.file for lesson in course.lessons.values()]
    return {file.parent for file in (course.file, *lessons, *(a.file for a in course.added))}


def _problem_with(sandbox: Sandbox) -> str:
    """Run a trial answer in the sandbox. Return what went wrong, or "" if nothing did."""
    trial = Exercise(id="00.0", name="one", kind="literal", points=0, check=lambda *_: None)
    statements = [
        "import numpy, labkit.montecarlo, threading",
        "threading.Thread().start()",
        "one = 1",
    ]
    try:
        with running(trial, statements, {}, replace(sandbox, seconds=60), threading.Event()) as run:
            run.value()
            return run.first_error
    except (CannotStart, Mistake) as error:
        return str(error)
