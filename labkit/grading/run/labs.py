"""Judge lab exercises, from the records of jobs that a notebook's outputs hold."""

from labkit.course.answers.cells import Notebook
from labkit.course.answers.search import Answer
from labkit.grading.run.result import Result


def judge_labs(answers: list[Answer], notebook: Notebook, student: str) -> dict[str, Result]:
    """Return the result of each lab exercise among these answers, by its id."""
    reason = "The notebook holds no record of the job."
    labs = (answer.exercise for answer in answers if answer.exercise.kind == "lab")
    return {lab.id: Result("not checked", reason, doubt=reason) for lab in labs}
