"""Run an exercise's check on an answer, and return the verdict."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from functools import partial
from numbers import Real
from random import Random
from typing import Any, Literal

from labkit.exercises.exercise import CannotJudge, Exercise, Mistake, NotYet
from labkit.exercises.programs.program_source import source_on_disk
from labkit.exercises.programs.student_program import StudentProgram
from labkit.exercises.student_function import StudentFunction, as_plain_data, run_function

ROUNDS = 3  # a check runs this often, on fresh inputs, so that luck cannot pass a wrong answer
VERDICT_MIME_TYPE = "application/vnd.labkit.verdict+json"
LONGEST_SCRIPT = 20_000

Outcome = Literal["passed", "written", "partly", "wrong", "not yet", "not checked"]


@dataclass(frozen=True)
class Verdict:
    """The result of checking one answer. A notebook shows it as a card.

    It counts as true if the answer passed, or if it is prose that the instructor can now mark.
    """

    exercise: str
    outcome: Outcome
    message: str
    hint: str = ""
    share: float = 0  # of the exercise's points, if the outcome is "partly"

    def __bool__(self) -> bool:
        return self.outcome in ("passed", "written")

    def __str__(self) -> str:
        return f"{self._headline()} {self.message}"

    def _headline(self) -> str:
        percent = min(max(round(100 * self.share), 1), 99)  # a part never reads as none or all
        words = {"wrong": "not quite", "partly": f"partly right, for {percent}% of the points"}
        return f"Exercise {self.exercise}: {words.get(self.outcome, self.outcome)}."

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from labkit.display.cards import verdict_card

        return {
            "text/plain": str(self),
            "text/html": verdict_card(self.outcome, self._headline(), self.message, self.hint),
            VERDICT_MIME_TYPE: asdict(self),
        }


def judge(exercise: Exercise, answer: object, inputs: Random) -> Verdict:
    """Check an answer once. The check draws its test inputs from `inputs`."""
    try:
        answer = prepare(exercise, answer)
        if isinstance(answer, StudentProgram):
            # One source always gets the same inputs, in the notebook and from the grader.
            inputs = Random(answer.source)
        returned = (exercise.check or _check_prose)(answer, inputs)
        share, remark = (1, "") if exercise.kind == "prose" else _credit(returned)
    except NotYet as reason:
        usual = "Write your answer in the cell above, run it, then run this cell again."
        message = str(reason) or usual
        if exercise.needs:
            message += f" It also needs your answer to {' and '.join(exercise.needs)}."
        return Verdict(exercise.id, "not yet", message, exercise.hint)
    except CannotJudge as reason:
        return Verdict(exercise.id, "not checked", str(reason))
    except Mistake as mistake:
        return Verdict(exercise.id, "wrong", str(mistake), exercise.hint)
    if exercise.kind == "prose":
        return Verdict(exercise.id, "written", "Your instructor will read and mark it.")
    if share == 1:
        return Verdict(exercise.id, "passed", remark or "Well done.")
    if share == 0:
        return Verdict(exercise.id, "wrong", remark or "It did not pass the check.", exercise.hint)
    remark = remark or "It passed only a part of the check."
    return Verdict(exercise.id, "partly", remark, exercise.hint, share)


def _credit(returned: Any) -> tuple[float, str]:
    """Read what a check returned, as a share of the points and a message.

    True and False count as 1 and 0. A check that returns no number has found no mistake.
    """
    match returned:
        case (number, str(remark)):
            pass
        case _:
            number, remark = returned, ""
    if hasattr(number, "tolist"):  # NumPy's True and False are not numbers to Python
        number = number.tolist()
    if not isinstance(number, Real | Decimal):
        return 1, ""
    share = round(float(number), 9)  # ten times 0.1 must add up to a pass
    if not 0 <= share <= 1:
        raise CannotJudge(
            f"The check returned {share:g}, but a share of the points is a number from 0 to 1. "
            "The instructor must mend the check."
        )
    return share, remark


def _check_prose(text: str, _: Random) -> None:
    """Make sure that there is an explanation to read. Only a person can mark it."""
    if len(text.strip()) < 30:
        raise Mistake("That is very short. Write two or three whole sentences.")


def prepare(exercise: Exercise, answer: object) -> Any:
    """Turn an answer into what its check gets: a `StudentFunction`, a `StudentProgram` or data.

    This raises `NotYet` for an untouched answer, and `Mistake` for one of the wrong kind.
    """
    if isinstance(answer, StudentFunction | StudentProgram):  # it is ready already
        return answer
    if exercise.kind == "lab" and answer is not ...:
        from labkit.exercises.lab_answers import completed_record  # no sandbox should load pydantic

        return completed_record(exercise, answer)
    if exercise.kind == "program":
        from labkit.exercises.programs import program_runner  # this loads pydantic too

        source = source_on_disk(answer, exercise)
        return StudentProgram(exercise.name, source, program_runner.runner_for_a_notebook())
    if exercise.kind == "function" and answer is not ...:
        if not callable(answer):
            raise Mistake(f"`{exercise.name}` must be a function. Did another cell reuse its name?")
        return StudentFunction(exercise.name, partial(run_function, exercise, answer))
    value = as_plain_data(answer)
    if exercise.kind == "literal":
        return value
    if not isinstance(value, str):
        raise Mistake(f"`{exercise.name}` must be text. Write it between the triple quotes.")
    text = value.strip()  # blank lines around the text come from its quotes
    if text in ("", "...", exercise.starter.strip()):
        raise NotYet
    if exercise.kind == "script" and len(text) > LONGEST_SCRIPT:
        raise Mistake(f"That is over {LONGEST_SCRIPT:,} characters. The task needs a few lines.")
    if exercise.kind == "script" and "..." in text.split():
        raise Mistake("Delete the `...`: it only marked the place for your answer.")
    return text + "\n"
