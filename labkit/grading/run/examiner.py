"""Run an exercise's check on an answer. The check runs here, and the student's code elsewhere."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from labkit.course.answers.search import Answer
from labkit.exercises.exercise import Mistake, NotYet
from labkit.exercises.student_function import StudentFunction
from labkit.exercises.verdict import ROUNDS, judge
from labkit.grading.run.answer_process import AnswerProcess, Stopped
from labkit.grading.run.result import Result

# These errors come of a name that is defined too late or was reused, or of a missing file. The
# student's kernel may not have had them, because cells can be run in any order.
_MIX_UP = re.compile(r"stopped with `(Name|Type|Typing|Attribute|Import|\w+NotFound)Error|reuse")


@dataclass(frozen=True)
class Finding:
    """The result of checking an answer in one of the forms that it takes."""

    result: Result
    ran: bool = False  # the check got values to judge, and not an error or a blank
    limit: str = ""  # how it crashed, or the limit that it met
    failed: bool = False  # it stopped with an error that no mix-up of names or files explains

    @classmethod
    def stopped(cls, how: str) -> "Finding":
        """Return the finding for an answer that crashed or passed a limit before it was checked."""
        return cls(Result("wrong", how, doubt=how), limit=how)

    def doubted(self, doubt: str) -> "Finding":
        """Return this finding with a reason for a look, unless it has one already."""
        return replace(self, result=replace(self.result, doubt=self.result.doubt or doubt))


def best_of(findings: list[Finding]) -> Finding:
    """Choose the finding that earns most. In a tie, take the first of those that say most."""

    def worth(each: Finding) -> tuple[float, bool, bool, bool]:
        result = each.result
        return result.earned, result.outcome == "not checked", each.ran, not result.doubt

    return max(findings, key=worth)


class Examiner:
    """Checks the forms that one answer takes, in its readings and in its second hearing.

    Each form gets the same inputs, so having several gives a wrong answer no more chances.
    """

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        # Seed the inputs from the answer's text. The same answer then always gets the same mark,
        # and an answer that is edited to fit the inputs in its feedback gets different inputs.
        statements = [each.code for program in answer.programs[:1] for each in program]
        if answer.hearing and answer.hearing.is_contested:
            statements += [step.code for step in answer.hearing.steps]
        self._seed = hashlib.sha256(ascii((statements, answer.files)).encode()).digest()
        self._judged: dict[str, Finding] = {}

    def of_value(self, value: object) -> Finding:
        """Check a script or a literal. Running a script is slow, so no value is checked twice."""
        key = ascii(value.strip() if isinstance(value, str) and self._is_script else value)
        if key not in self._judged:
            self._judged[key] = self._check(value)
        return self._judged[key]

    def of_process(self, process: AnswerProcess, get_value: Callable[[], object]) -> Finding:
        """Check the answer that a process holds. `get_value` waits for it to present the answer."""
        errors: list[Mistake] = []

        def call(arguments: list[object]) -> object:
            try:
                return process.call(arguments)
            except Mistake as mistake:
                if isinstance(mistake, Stopped) or "stopped with `" in str(mistake):
                    errors.append(mistake)  # any other is a harness's verdict
                raise

        exercise = self.answer.exercise
        try:
            value = get_value()
        except NotYet:
            finding = self._unfinished()
        except Mistake as mistake:
            errors.append(mistake)
            finding = Finding(Result("wrong", str(mistake)))
        else:
            if exercise.kind == "function":
                finding = self._check(StudentFunction(exercise.name, call))
            else:
                finding = self.of_value(value)
        if finding.result.earned == 1:
            return finding
        limit = next((str(e) for e in errors if isinstance(e, Stopped)), process.memory_error)
        failed = not limit and any(not _MIX_UP.search(str(error)) for error in errors)
        return Finding(finding.result, finding.ran and not errors, limit, failed).doubted(limit)

    @property
    def _is_script(self) -> bool:
        return self.answer.exercise.kind == "script"

    def _check(self, answer: object) -> Finding:
        """Run the check's rounds, of which the worst counts. A script's check draws no inputs."""
        inputs, results = Random(self._seed), []
        for _ in range(1 if self._is_script else ROUNDS):
            try:
                verdict = judge(self.answer.exercise, answer, inputs)
            except Exception as error:  # a bug in the check, which an unusual answer has exposed
                doubt = f"The check itself stopped with `{type(error).__name__}: {error}`."
                message = "The check could not judge this answer."
                return Finding(Result("not checked", message, doubt[:1000]))
            if verdict.outcome == "not yet":
                return self._unfinished()
            results.append(Result.of(verdict))
            if not results[-1].earned:
                break
        worst = min(results, key=lambda result: result.earned)
        return Finding(worst, ran=worst.outcome != "not checked")

    def _unfinished(self) -> Finding:
        needs = self.answer.exercise.needs
        also = f" It also needs {' and '.join(needs)}." if needs else ""
        message = f"A `...` or a `raise NotImplementedError` is still in it.{also}"
        return Finding(Result("wrong", message))
