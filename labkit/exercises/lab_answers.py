"""What every lab exercise asks of a record, before its own check looks at the job."""

from labkit.exercises.exercise import CannotJudge, Exercise, Mistake, NotYet
from labkit.model.lab_record import LabRecord, job_name_for
from labkit.model.records import ENDED_STATES
from labkit.model.seeds import is_named
from labkit.text import quoted

# A job that gets its options after the script has another name, so the lab never sees it.
_ABOUT_THE_NAME = "`--job-name` and other options must come before the name of the script."


def completed_record(exercise: Exercise, answer: object) -> LabRecord:
    """Return the answer, if it is the record of this student's completed job for this exercise."""
    if isinstance(answer, str) and answer.strip() in ("", "...", exercise.starter.strip()):
        raise NotYet
    if not isinstance(answer, LabRecord):
        raise Mistake("This check needs the record of your job, which `lab.record()` returns.")
    if answer.exercise != exercise.id:
        raise Mistake(f"That is the record of lab {quoted(answer.exercise)}, not of {exercise.id}.")
    name = job_name_for(exercise.id, answer.student)
    if answer.problem and answer.results:
        raise CannotJudge(f"{answer.problem} Your instructor will look at what the job wrote.")
    if answer.problem:
        raise NotYet(
            f"{answer.problem} Run this cell just after your job `{name}` has ended, while the "
            "queue still knows it."
        )
    if not answer.jobs:
        raise NotYet(
            f"No job called `{name}` was found. Submit one, then run this cell again. "
            f"{_ABOUT_THE_NAME}"
        )
    if not is_named(answer.student):
        raise Mistake(
            f"`student` is {quoted(answer.student)}, so this seed is not yours alone. Write your "
            "name in the first cell, run the notebook again from there, and submit the job again."
        )
    for job in answer.jobs:
        if job.name != name:
            raise Mistake(f"Job {job.id} is called {quoted(job.name)}. Yours must be `{name}`.")
        if job.state not in ENDED_STATES:
            raise NotYet(f"Job {job.id} is {job.state}. Run this cell again when it has ended.")
        if job.state != "COMPLETED":
            raise Mistake(
                f"Job {job.id} ended as {job.state}. To learn why, read its log, or run "
                f'`cluster.explain("{job.id}")`. Then mend it, and submit it again. '
                f"If you have already done that, the newer job is not called `{name}`: "
                f"{_ABOUT_THE_NAME}"
            )
    return answer
