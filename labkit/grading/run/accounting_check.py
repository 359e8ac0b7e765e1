"""Hold the labs' records, which students could forge, against a site's own accounting."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from labkit.grading.run.labs import record_in
from labkit.grading.run.result import Result
from labkit.grading.run.uploads import Upload
from labkit.model.lab_record import JobRecord
from labkit.text import quoted

Lookup = Callable[[Sequence[str]], list[JobRecord]]  # what a site says of the jobs with these ids
Sender = TypeVar("Sender")

# These times are written in the time zone of whoever asks.
_NOT_COMPARED = {"submitted", "start", "end"}


def held_against_accounting(
    uploads: dict[Sender, list[Upload]], lookup: Lookup
) -> dict[Sender, list[Upload]]:
    """Return the students' uploads again, with a look asked for wherever the site disagrees."""
    claims = [
        (student, job)
        for student, theirs in uploads.items()
        for work in (work for upload in theirs for work in upload.works)
        for result in work.results.values()
        for job in _jobs_behind(result)
    ]
    known, students_of = defaultdict(list), defaultdict(set)
    for job in lookup([job.id for _, job in claims]):
        known[job.id].append(job)
    for student, job in claims:
        if not _disagreement(job, known[job.id]):
            students_of[job.user].add(student)

    def checked(result: Result) -> Result:
        if not (jobs := _jobs_behind(result)):
            return result
        if reason := next(filter(None, (_disagreement(job, known[job.id]) for job in jobs)), ""):
            return replace(result, outcome="not checked", message=reason, doubt=reason, share=0)
        confirmed = f"The site's accounting confirms the job, of the user {quoted(jobs[0].user)}."
        is_shared = len(students_of[jobs[0].user]) > 1
        doubt = f"The user {quoted(jobs[0].user)} also ran another student's job." * is_shared
        return replace(result, message=f"{result.message} {confirmed}", doubt=doubt or result.doubt)

    def with_checks(upload: Upload) -> Upload:
        works = [
            replace(work, results={key: checked(each) for key, each in work.results.items()})
            for work in upload.works
        ]
        return replace(upload, works=works)

    return {student: list(map(with_checks, theirs)) for student, theirs in uploads.items()}


def _jobs_behind(result: Result) -> tuple[JobRecord, ...]:
    """The jobs with which a result has earned points."""
    record = record_in(result)
    return record.jobs if record and result.earned else ()


def _disagreement(claimed: JobRecord, known: list[JobRecord]) -> str:
    """Say how accounting differs from a record. Ids are reused, so one of `known` must agree."""
    if not known:
        return f"The site's accounting shows no job {claimed.id}."
    fields = [field for field in JobRecord.model_fields if field not in _NOT_COMPARED]
    differences = [[f for f in fields if getattr(job, f) != getattr(claimed, f)] for job in known]
    closest = min(differences, key=len)
    fewest = ", ".join(closest).replace("_", " ")
    return fewest and f"The site's accounting has other values for job {claimed.id}: {fewest}."
