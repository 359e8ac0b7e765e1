"""`Lab`, with which a notebook finds a student's job and saves the record of it."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from labkit.advice.waiting.any_jobs import WaitingCards
from labkit.cluster import Cluster, session_of
from labkit.display.cards import AMBER, BLUE, Shown, card, with_code
from labkit.display.lab_cards import record_outputs
from labkit.display.live_output import live_display, show_outputs
from labkit.errors import BadInput, CommandFailed, LabkitError, SiteUnreachable
from labkit.files.folders import labkit_home
from labkit.files.whole_writes import write_whole
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.lab_jobs import id_in_the_queue, latest_job_named, read_results
from labkit.model.lab_record import JobRecord, LabRecord, job_name_for, open_record, stored_form
from labkit.model.seeds import is_named, seed_for

LOGS = ("*-%j.out", "*-%j_*.out")
LONGEST_NAME = 100  # the grader reads no more of a student's name


class Lab(Shown):
    """One student's lab exercise. They submit its job by hand, with `name` as the job's name.

    `results` are the files in the work folder that the check needs. In their names `*` stands for
    any text, and `%j` for the job's id. The default is the job's log, or those of an array's tasks.
    """

    def __init__(
        self, exercise: str, cluster: Cluster, student: str, results: Sequence[str] = LOGS
    ) -> None:
        if not (isinstance(exercise, str) and re.fullmatch(r"[0-9]{2}\.[0-9a-z]+", exercise)):
            raise BadInput(f'{exercise!r} is no id of an exercise. An id is text, such as "03.6".')
        if len(str(student)) > LONGEST_NAME:
            raise BadInput(f"`student` has over {LONGEST_NAME} characters. Write a shorter name.")
        self._exercise = exercise
        self._cluster = cluster
        self._student = str(student).strip()
        self._results = [results] if isinstance(results, str) else list(results)
        self.name = job_name_for(exercise, self._student)
        self.seed = seed_for(self._student)

    def __str__(self) -> str:
        if not is_named(self._student):
            return (
                f"Lab {self._exercise}: first write your own name in `student`, in the first cell. "
                "Then run the notebook again from there. With no name, the job earns no points."
            )
        return (
            f"Lab {self._exercise}: the job's name is `{self.name}`, and the seed is `{self.seed}`."
        )

    def html(self) -> str:
        return card(BLUE if is_named(self._student) else AMBER, with_code(str(self)))

    def record(self, timeout: float = 120) -> LabRecord:
        """Return the record of the latest job with this lab's name, for `check_answer`.

        This submits nothing, and waits up to `timeout` seconds for a job that has not ended. In a
        notebook it shows the record, which is then saved with the outputs. A copy is kept on this
        computer, and is used once the site has forgotten the job.
        """
        kept = _read_kept(self._file(self.seed))
        try:
            record = self._from_the_site(timeout)
        except SiteUnreachable:
            if kept is None:
                raise
            record = kept.model_copy(update={"jobs": (), "results": {}})
        if kept and not record.has_evidence:
            record, remark = kept, "This is the copy that labkit kept on this computer."
        elif not record.has_evidence:
            remark = self._about_other_names()
        else:
            if kept and record.jobs and kept.jobs == record.jobs:  # its files may be gone by now
                record = record.model_copy(update={"results": kept.results | record.results})
            remark = self._keep(record, kept)
        show_outputs(record_outputs(record, remark))
        return record

    def _from_the_site(self, timeout: float) -> LabRecord:
        session, site = session_of(self._cluster), self._cluster.site
        try:
            jobs, problem = self._wait_for_the_job(timeout), ""
            job_id = jobs[0].id if jobs else ""
        except CommandFailed as failure:  # not every site keeps accounting records
            said = str(failure).splitlines()[-1][:200]
            jobs, problem = [], f"The site's accounting could not be asked: {said}"
            job_id = id_in_the_queue(session, self.name)
        return LabRecord(
            exercise=self._exercise,
            student=self._student,
            site=site.name,
            simulated_gpus=bool(site.gpu_warning),
            jobs=tuple(jobs),
            results=read_results(session, self._results, job_id) if job_id else {},
            problem=problem,
        )

    def _wait_for_the_job(self, timeout: float) -> list[JobRecord]:
        session = session_of(self._cluster)
        cards = WaitingCards(session)
        goes_on = f"The job {self.name} goes on. To wait for it again, run this cell again."
        with live_display() as show, when_stopped(lambda: goes_on):
            return latest_job_named(session, self.name, timeout, lambda job: show(cards.of(job)))

    def _file(self, seed: int | str) -> Path:
        return labkit_home() / "labs" / f"{self._exercise}-{seed}.json"

    def _keep(self, record: LabRecord, earlier: LabRecord | None) -> str:
        """Keep a copy of a completed job's record, and return a reminder to save the notebook."""
        if any(job.state != "COMPLETED" for job in record.jobs):
            if not (earlier and earlier.jobs):
                return ""
            return (
                f"Your earlier job {earlier.job.id} completed, but only the latest one counts. "
                "Submit a script that works before you hand the notebook in."
            )
        with suppress(LabkitError):  # the record in the notebook is what counts
            write_whole(self._file(self.seed), json.dumps(stored_form(record)))
        return "Save the notebook with this output in it. The grader reads the record from there."

    def _about_other_names(self) -> str:
        pattern = self._file("*")
        records = map(_read_kept, sorted(pattern.parent.glob(pattern.name)))
        if not (names := [repr(each.student) for each in records if each]):
            return ""
        return (
            f"This computer has a record of this lab for another name: {', '.join(names[:3])}. "
            "Each name has its own seed, so a new name needs a new job."
        )


def _read_kept(file: Path) -> LabRecord | None:
    try:
        return open_record(json.loads(file.read_bytes()))
    except (OSError, ValueError, LabkitError):
        return None
