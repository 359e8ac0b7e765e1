"""A notebook that has been submitted, and what comes back of it."""

import json
import re
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, JsonValue, ValidationError

from labkit import cards
from labkit.cluster import Cluster
from labkit.errors import BadInput
from labkit.records import Status, combine
from labkit.runs.marking import error_in, mark_where_it_stopped
from labkit.runs.table import csv_text, plain_table, values_in
from labkit.submitted import SubmittedJob
from labkit.text import counted, printable
from labkit.workflows import job_records
from labkit.workflows.explain import explain_text
from labkit.writing import write_whole

RUNS = "runs"
MOST_ROWS_SHOWN = 20


class Plan(BaseModel):
    """run.json. The node reads it too."""

    version: Literal[1] = 1
    notebook: str
    kernel: str
    parameters: dict[str, JsonValue]
    swept: list[str]
    points: list[dict[str, JsonValue]]
    inputs: list[str]
    out: Path | None
    array_size: int = 1
    jobs: list[str] = []

    def save(self, folder: Path) -> None:
        write_whole(folder / "run.json", self.model_dump_json())


class NotebookRun(cards.Shown):
    def __init__(
        self, folder: Path, plan: Plan, jobs: list[SubmittedJob], cluster: Cluster
    ) -> None:
        self.folder, self.jobs = folder, jobs
        self.rows: list[dict[str, Any]] = []  # one for each point, after `wait`
        self.is_sweep = bool(plan.swept)
        usual = folder / ("table.csv" if self.is_sweep else "points/0/executed.ipynb")
        self.out = plan.out or usual
        self._plan, self._cluster = plan, cluster

    @property
    def id(self) -> str:
        return self.jobs[0].id

    def status(self) -> Status:
        status = combine(self.id, [job.status() for job in self.jobs])
        is_whole = all(row["state"] == "COMPLETED" for row in self.rows)
        if self.rows and status.state in ("LOST", "COMPLETED"):  # the notebooks know best
            return Status(
                self.id,
                status.name,
                "COMPLETED" if is_whole else "FAILED",
                exit_code=int(not is_whole),
            )
        return status

    @property
    def state(self) -> str:
        return self.status().state

    def wait(self, timeout: float | None = None) -> "NotebookRun":
        """Wait for every job, fetch the notebooks, and mark where each that failed had stopped."""
        for job in self.jobs:
            job.wait(timeout, explain=False)
        if len(self.jobs) * self._plan.array_size < len(self._plan.points):
            with chdir(self.folder.parent.parent):  # the job that would fetch was never taken
                self._cluster.fetch(f"{RUNS}/{self.folder.name}/points")
        states = self._states()
        self.rows = [self._gather(n, states.get(n)) for n in range(len(self._plan.points))]
        if self.is_sweep:
            write_whole(self.out, csv_text(self.rows))
        elif self._plan.out:
            write_whole(self.out, self._notebook_of(0).read_text(encoding="utf-8"))
        return self

    def _notebook_of(self, number: int) -> Path:
        return self.folder / "points" / str(number) / "executed.ipynb"

    def _states(self) -> dict[int, str]:
        """By point, from the scheduler. It is asked only about an array that did not complete."""
        states: dict[int, str] = {}
        for place, job in enumerate(self.jobs):
            first, size = place * self._plan.array_size, self._plan.array_size
            if not self.is_sweep or job.state == "COMPLETED":
                states |= dict.fromkeys(range(first, first + size), job.state)
            else:  # a task that was cancelled as it waited has no record of its own
                tasks = self._task_states(job)
                rest = "CANCELLED" if tasks or job.state == "CANCELLED" else "LOST"
                states |= {first + n: tasks.get(n, rest) for n in range(size)}
        return states

    def _task_states(self, job: SubmittedJob) -> dict[int, str]:
        try:
            usages = job_records.usages(self._cluster, job.id).values()
            tasks = job_records.statuses(self._cluster, job.id, usages)
        except BadInput:  # forgotten by now
            return {}
        indices = ((re.match(r"[0-9]+[_\[]([0-9]+)", task.id), task) for task in tasks)
        return {int(index[1]): task.state for index, task in indices if index}

    def _gather(self, number: int, state: str | None) -> dict[str, Any]:
        file = self._notebook_of(number)
        seconds = file.with_name("seconds.txt")  # written last, and only if all went well
        notebook = json.loads((file if file.exists() else self.folder / "input.ipynb").read_bytes())
        row: dict[str, Any] = {"point": number, **self._plan.points[number]}
        if seconds.exists():
            found = {"state": "COMPLETED", "seconds": float(seconds.read_text())}
            return row | values_in(notebook) | found
        state = {None: "NOT SUBMITTED", "COMPLETED": "FAILED"}.get(state, state or "")
        error = error_in(notebook)
        if state != "NOT SUBMITTED":
            own = None if self.is_sweep else self.jobs[0].failure()
            why = own or explain_text(f"{error}\nJobState={state}")
            mark_where_it_stopped(notebook, state, why.causes_text() if why.causes else "")
            write_whole(file, json.dumps(notebook, indent=1, ensure_ascii=False))
        return row | {"state": state, "error": error.rpartition("\n")[2]}

    def __str__(self) -> str:
        jobs = f"{'Jobs' if len(self.jobs) > 1 else 'Job'} {', '.join(job.id for job in self.jobs)}"
        if not self.rows:
            return f"{jobs}: {self.state}. To fetch what comes of it: labkit wait {self.id}"
        if not self.is_sweep:
            how = "" if self.state == "COMPLETED" else ", as far as it got,"
            return f"{jobs}: {self.state}. The notebook{how} is {self.out}"
        done = sum(row["state"] == "COMPLETED" for row in self.rows)
        heading = f"{jobs}: {done:,} of {counted(len(self.rows), 'point')} completed."
        where = f"The table is {self.out}, and the notebooks are in {self.folder / 'points'}"
        return printable("\n".join([heading, plain_table(self.rows[:MOST_ROWS_SHOWN]), where]))

    def html(self) -> str:
        return cards.card(cards.state_colour(self.state), cards.preformatted(str(self)))


def run_of(job: SubmittedJob, cluster: Cluster) -> NotebookRun | None:
    """The run that a job belongs to, if `labkit run` submitted it."""
    for file in sorted(job.folder.glob(f"{RUNS}/*/run.json")):
        with suppress(ValidationError):
            plan = Plan.model_validate_json(file.read_bytes())
            if job.id in plan.jobs and file.parent.name in job.script:
                jobs = [job if each == job.id else cluster.job(each) for each in plan.jobs]
                return NotebookRun(file.parent, plan, jobs, cluster)
    return None
