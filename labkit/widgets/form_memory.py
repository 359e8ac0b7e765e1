"""What a form remembers when its cell runs again: what was typed into it, and its last job.

A form is the same form if its site, its folder and the Job in its cell are the same. So a student
who edits the cell gets a fresh one.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from labkit.cluster import Cluster, SubmittedJob, session_of
from labkit.errors import LabkitError
from labkit.files.folders import labkit_home
from labkit.files.whole_writes import write_whole
from labkit.jobs import history
from labkit.jobs.receipts import find_receipt
from labkit.model.job import Job


class _Stored(BaseModel):
    version: Literal[1] = 1
    typed: dict[str, str] = {}  # by the name of the field
    job_id: str | None = None
    job_time: float | None = None  # tells that job from a later one with the same id


class FormMemory:
    """One form's file in labkit's own folder. If it cannot be read or written, the form forgets."""

    def __init__(self, given: Job, cluster: Cluster) -> None:
        which = cluster.site.name, cluster.site.host, str(Path.cwd())
        key = ascii((*which, given.model_dump(exclude_defaults=True))).encode()
        self._file = labkit_home() / "forms" / f"{hashlib.sha256(key).hexdigest()[:24]}.json"
        self._cluster = cluster

    def typed(self) -> dict[str, str]:
        """The text of each box that the student has changed."""
        return self._read().typed

    def last_job(self) -> SubmittedJob | None:
        """The job that the form submitted last, unless the site has forgotten it."""
        stored, job = self._read(), None
        with suppress(LabkitError):
            if stored.job_id and stored.job_time == self._time_of(stored.job_id):
                history.look_up(session_of(self._cluster), stored.job_id)  # or it raises
                job = self._cluster.job(stored.job_id)
        return job if job and job.state != "LOST" else None

    def keep_typed(self, typed: dict[str, str]) -> None:
        self._write(typed=typed)

    def keep_job(self, job: SubmittedJob) -> None:
        with suppress(LabkitError):
            self._write(job_id=job.id, job_time=self._time_of(job.id))

    def _time_of(self, job_id: str) -> float | None:
        return find_receipt(self._cluster.site, job_id).local_time

    def _read(self) -> _Stored:
        try:
            return _Stored.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return _Stored()

    def _write(self, **changes: object) -> None:
        with suppress(LabkitError):
            write_whole(self._file, self._read().model_copy(update=changes).model_dump_json())
