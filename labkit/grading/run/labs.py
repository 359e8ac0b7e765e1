"""Judge lab exercises, from the records of jobs that a notebook's outputs hold.

No code of the student's runs here, so these checks need no sandbox.
"""

from dataclasses import dataclass
from random import Random
from typing import Any

from labkit.course.answers.cells import Notebook
from labkit.course.answers.search import Answer
from labkit.display.lab_cards import describe_record
from labkit.exercises.exercise import Exercise
from labkit.exercises.verdict import judge
from labkit.grading.run.result import Result
from labkit.model.lab_record import Edited, LabRecord, Unopenable, open_record
from labkit.model.seeds import is_named, seed_for
from labkit.text import quoted

MOST_RECORDS = 5  # of one lab; a notebook has several only if its check cell was copied
LONGEST_EVIDENCE = 10_000

HOW_TO_RESTORE = (
    "If the job has run, it need not run again: run the notebook's first three code cells, the "
    "cell with `labkit.Lab` and the lab's check. Then save the notebook, and hand it in again."
)


@dataclass(frozen=True)
class LabResult(Result):
    """The result of a lab exercise, with the record from which it was judged."""

    record: LabRecord | None = None


def judge_labs(answers: list[Answer], notebook: Notebook, student: str) -> dict[str, Result]:
    """Return the result of each lab exercise among these answers, by its id."""
    is_cleared = not notebook.has_outputs and any(answer.text for answer in answers)
    results = {}
    for answer in (each for each in answers if each.exercise.kind == "lab"):
        lab, is_deleted = answer.exercise, answer.exercise.id not in notebook.exercise_ids
        stored = [each for each in notebook.lab_records if each.get("exercise") == lab.id]
        if judged := [_judge(lab, each, student) for each in stored[-MOST_RECORDS:]]:
            results[lab.id] = max(reversed(judged), key=lambda each: each.earned)
        elif answer.text or is_cleared or lab.id in notebook.shown_as_passed or is_deleted:
            results[lab.id] = _for_a_person("The notebook's outputs hold no record of the job.")
        else:
            results[lab.id] = Result("not yet", f"No job was recorded. {HOW_TO_RESTORE}")
    return results


def _for_a_person(reason: str, record: LabRecord | None = None) -> Result:
    return LabResult("not checked", f"{reason} {HOW_TO_RESTORE}", doubt=reason, record=record)


def _judge(lab: Exercise, stored: dict[str, Any], student: str) -> Result:
    """Run the lab's check on one stored record. The verdict that was saved beside it is ignored."""
    try:
        record = open_record(stored)
    except (Edited, Unopenable) as problem:
        return _for_a_person(str(problem))
    if record.jobs and is_named(record.student) and record.seed != seed_for(student):
        whose = f"this notebook is that of {quoted(student)}" if student else "`student` is not set"
        return _for_a_person(f"The job is that of {quoted(record.student)}, but {whose}.", record)
    try:
        result = Result.of(judge(lab, record, Random(record.seed)))
    except Exception as error:  # a bug in the check must not stop the grading of a class
        reason = f"The check itself stopped with `{type(error).__name__}: {error}`."[:1000]
        result = Result("not checked", reason, doubt=reason)
    return LabResult(result.outcome, result.message, result.doubt, result.share, record)


def record_in(result: Result) -> LabRecord | None:
    """Return the record from which a result was judged, if it is a lab's and has one."""
    return result.record if isinstance(result, LabResult) else None


def evidence_in(result: Result) -> str:
    """Describe a lab's job and its files, for the sheets and pages. Other results have none."""
    record = record_in(result)
    return describe_record(record)[:LONGEST_EVIDENCE] if record and record.has_evidence else ""
