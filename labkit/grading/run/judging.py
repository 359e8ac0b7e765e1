"""Judge a notebook's answers: each quickly by itself, and then the doubtful ones in IPython."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from labkit.course.answers.dependencies import Program
from labkit.course.answers.search import Answer
from labkit.course.answers.statements import NO_LITERAL
from labkit.course.contents import Course
from labkit.errors import LabkitError
from labkit.exercises.exercise import Exercise, Mistake
from labkit.exercises.verdict import Outcome
from labkit.grading.run.answer_process import CannotStart, running
from labkit.grading.run.examiner import Examiner, Finding, best_of
from labkit.grading.run.hearing import Heard, hear
from labkit.grading.run.result import Result
from labkit.grading.run.sandbox import (
    NOT_ALLOWED,
    Sandbox,
    copy_for_answers,
    find_bwrap,
    threads_in_use,
)
from labkit.model import units

NOT_ANSWERED = "It was not answered."
MENDED_BELOW = "It is wrong where the notebook checks it, and right once the cells below have run."
SEVERAL_CHECKED = "The notebook checks several answers to it, and only some are right."
SPOILT = "Its own cell is right, but with the cells run in order it fails its check."


@dataclass(frozen=True)
class Judge:
    """Judges answers in the sandbox. Setting `stop` ends those that are running."""

    sandbox: Sandbox
    stop: threading.Event

    def results_of(self, answers: list[Answer]) -> dict[str, Result]:
        """Judge the answers in one notebook, and return their results by exercise id.

        Those that lose points, or that other cells may change, share one second hearing.
        """
        examiners = {answer.exercise.id: Examiner(answer) for answer in answers}
        first = {key: self._read(examiner) for key, examiner in examiners.items()}
        doubtful = [
            each for key, each in examiners.items() if _is_doubtful(each.answer, first[key])
        ]
        heard = hear(doubtful, self.sandbox, self.stop)
        return {
            key: _decide(examiners[key].answer, each, heard[key]) if key in heard else each.result
            for key, each in first.items()
        }

    def _read(self, examiner: Examiner) -> Finding:
        """Judge an answer by the programs that it can be read as. The best of them counts."""
        answer = examiner.answer
        if answer.exercise.kind == "prose" and answer.text:
            return Finding(Result("written", ""))
        if not answer.programs:
            outcome: Outcome = "wrong" if answer.text else "not yet"
            return Finding(Result(outcome, answer.problem or NOT_ANSWERED, doubt=answer.problem))
        findings = []
        for program in answer.programs:
            findings.append(self._try(examiner, program))
            if findings[-1].result.earned == 1:
                return findings[-1]
        best = replace(best_of(findings), limit=_first_limit(findings))
        if answer.problem and not best.result.earned:
            return Finding(Result("wrong", answer.problem, answer.problem))
        return best.doubted(answer.problem or findings[0].result.doubt or best.limit)

    def _try(self, examiner: Examiner, program: Program) -> Finding:
        """Run one reading of an answer through its check. A plain literal needs no process."""
        if len(program) == 1 and program[0].literal is not NO_LITERAL:
            return examiner.of_value(program[0].literal)
        answer, statements = examiner.answer, [each.code for each in program]
        with running(answer.exercise, statements, answer.files, self.sandbox, self.stop) as process:
            finding = examiner.of_process(process, process.value)
        if finding.result.earned == 1 or not process.first_error:
            return finding
        message = f"{process.first_error} {finding.result.message}"
        finding = replace(finding, result=replace(finding.result, message=message), ran=False)
        return finding.doubted(process.first_error)


def _first_limit(findings: list[Finding]) -> str:
    return next((each.limit for each in findings if each.limit), "")


def _is_doubtful(answer: Answer, first: Finding) -> bool:
    """Say whether a second hearing could change what an answer's first reading found."""
    return answer.hearing is not None and (answer.hearing.is_contested or first.result.earned < 1)


def _decide(answer: Answer, first: Finding, heard: Heard) -> Result:
    """Weigh what an answer's first reading found against what its second hearing found.

    What the answer does at its check decides, as in a kernel. If it could not be tried there, as
    when a helper is defined too late or a name was reused, its best showing counts.
    """
    findings = [*heard.at_checks, *heard.elsewhere, first]
    best, checked = best_of(findings), best_of(heard.at_checks or findings)
    if checked.result.earned < best.result.earned:
        is_mended = any(each.result.earned == best.result.earned for each in heard.elsewhere)
        if checked.limit or not (checked.ran or checked.failed):
            return best.doubted(checked.limit).result
        if is_mended and answer.hearing and answer.hearing.shown_as_passed:
            return best.result  # the student went back up, and ran the check again
        # With a cell left out, this may not be what the student's kernel had.
        counted = best if heard.trouble_at_check else checked
        return counted.doubted(MENDED_BELOW if is_mended else SPOILT).result
    if best.result.earned == 1:
        is_one_of_many = first.result.earned < 1 and any(
            each.ran and each.result.earned < 1 for each in heard.at_checks
        )
        return best.doubted(SEVERAL_CHECKED if is_one_of_many else "").result
    if best.result.outcome == "not checked":
        return best.result
    if not best.ran or (answer.problem and answer.programs and not best.result.earned):
        best = first  # a blank or a syntax error explains more than its consequences do
    limit = _first_limit(findings) or heard.interrupted
    return best.doubted(limit or ("" if best.ran or not answer.text else heard.trouble)).result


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
        course_files=copy_for_answers(course.files),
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
