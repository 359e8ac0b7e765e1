"""The evidence for a lab exercise: what accounting says of a job, and what the job wrote.

A record is stored as JSON in a notebook's output. It holds no decimal numbers, because a browser
may write those differently when it saves the notebook, and that would change the checksum.
"""

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from labkit.errors import BadInput
from labkit.model.frozen import Frozen
from labkit.model.records import parent_id
from labkit.model.seeds import seed_for

LAB_MIME_TYPE = "application/vnd.labkit.lab+json"
MOST_TASKS = 100  # of an array; also the most steps of a job
MOST_FILES = 20
LONGEST_RESULT = 8000  # characters, from the end of each file

Text = Annotated[str, Field(max_length=1000)]
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Unopenable(BadInput):
    """A stored record is damaged, or is from a newer labkit."""


class Edited(BadInput):
    """A stored record no longer matches its checksum."""


class StepRecord(Frozen):
    """One step of a job. The script itself is "batch", and each srun has a number."""

    name: Text
    state: Text
    tasks: Count
    nodes: Count
    seconds: Count


class JobRecord(Frozen):
    """What accounting says of one job, or of one task of an array.

    The resources are those that the job asked for, over all of its nodes. A site may give more.
    """

    id: Text
    name: Text
    user: Text
    state: Text
    partition: Text
    nodes: Count
    cpus: Count
    gpus: Count  # whole GPUs or shards
    memory_bytes: Count
    time_limit_seconds: Count  # 0 if there is none
    submitted: Text  # like the next two, as in 2026-03-01T14:05:09, or empty
    start: Text
    end: Text
    seconds: Count  # from start to end
    steps: Annotated[tuple[StepRecord, ...], Field(max_length=MOST_TASKS)] = ()


class LabRecord(Frozen):
    """All that a lab exercise's check knows of a student's job. `Lab.record` makes it."""

    version: Literal[1] = 1
    exercise: Text
    student: Text
    site: Text
    simulated_gpus: bool = False
    jobs: Annotated[tuple[JobRecord, ...], Field(max_length=MOST_TASKS)] = ()  # an array's tasks
    results: Annotated[
        dict[Text, Annotated[str, Field(max_length=LONGEST_RESULT)]], Field(max_length=MOST_FILES)
    ] = Field(default_factory=dict)  # the text of the job's files, by name
    problem: Text = ""  # why accounting could not be asked

    @property
    def seed(self) -> int:
        """The student's seed, from which a check works out the right result."""
        return seed_for(self.student)

    @property
    def has_evidence(self) -> bool:
        """Whether a job was found, or at least its files."""
        return bool(self.jobs or self.results)

    @property
    def job(self) -> JobRecord:
        """The job, or the first task of an array."""
        return self.jobs[0]

    @property
    def job_id(self) -> str:
        """The id that sbatch printed, which for an array is that of all its tasks."""
        return parent_id(self.job.id)


def job_name_for(exercise: str, student: str) -> str:
    """The name of a student's job for one lab. It ties the job to their seed in accounting."""
    return f"lab-{exercise}-{seed_for(student)}"


def stored_form(record: LabRecord) -> dict[str, Any]:
    """A record as plain data, with a checksum.

    Anyone can work the checksum out, so it shows an edit by hand, and is no signature.
    """
    data = record.model_dump(mode="json")
    return data | {"checksum": _checksum(data)}


def open_record(stored: Any) -> LabRecord:
    """Read what `stored_form` made. This raises `Unopenable` or `Edited` if it cannot."""
    data = dict(stored) if isinstance(stored, dict) else {}
    checksum = data.pop("checksum", None)
    if isinstance(version := data.get("version"), int) and version > 1:
        raise Unopenable("A newer labkit made the record of the job. Upgrade labkit.")
    try:
        record = LabRecord.model_validate(data)
    except ValidationError:
        raise Unopenable("The record of the job is damaged.") from None
    if checksum != _checksum(data):
        raise Edited("The record of the job differs from what labkit wrote: its checksum is wrong.")
    return record


def _checksum(data: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
