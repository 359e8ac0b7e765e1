"""A notebook that has been submitted, and what comes back of it."""

import filecmp
import glob
import itertools
import json
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from labkit.advice.explain.explaining import explain_text
from labkit.cluster import Cluster, SubmittedJob, session_of
from labkit.connection.copying import arriving_in
from labkit.display import cards
from labkit.errors import BadInput
from labkit.files.whole_writes import write_whole
from labkit.jobs.interrupts import holding_ctrl_c
from labkit.jobs.notices import tell
from labkit.model.records import Status, combine
from labkit.runs.inputs import RUNS, left_behind
from labkit.runs.plan import Plan
from labkit.runs.point_states import point_states, was_cancelled
from labkit.runs.stop_marker import error_in, mark_where_it_stopped
from labkit.runs.table import as_columns, csv_table, plain_table, values_in
from labkit.text import counted, printable

MOST_ROWS_SHOWN = 20


class NotebookRun(cards.Shown):
    """A notebook that was submitted, once or as a sweep. `wait` fetches its results."""

    def __init__(
        self, folder: Path, plan: Plan, jobs: list[SubmittedJob], cluster: Cluster
    ) -> None:
        self.folder, self.jobs = folder, jobs
        self.rows: list[dict[str, Any]] = []  # one for each point, after `wait`
        self.notes: list[str] = []
        self.inputs = plan.inputs
        self.left_out = plan.left_out
        self.is_sweep = bool(plan.swept)
        usual = folder / ("table.csv" if self.is_sweep else "points/0/executed.ipynb")
        self.out = plan.out or usual
        self._plan, self._cluster = plan, cluster

    @property
    def id(self) -> str:
        """The id of the run's first job."""
        return self.jobs[0].id

    def status(self) -> Status:
        """One status for all of the run's jobs."""
        status = combine(self.id, [job.status() for job in self.jobs])
        is_whole = all(row["state"] == "COMPLETED" for row in self.rows)
        # The notebooks know best. A task that shares points may well end at its time limit.
        says_little = ("LOST", "COMPLETED", *["TIMEOUT"] * bool(self._plan.tasks))
        if self.rows and status.state in says_little:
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
        if not self._plan.rows:
            while self._plan.tasks and self._submit_the_rest(timeout):
                self.jobs[-1].wait(timeout, explain=False)
            self._fetch("points", "logs")
            states = point_states(session_of(self._cluster), self.jobs, self._plan, self.folder)
            points = range(len(self._plan.points))
            self._plan.rows = [self._gather(number, states.get(number)) for number in points]
            if self.is_sweep:
                write_whole(self.folder / "table.csv", csv_table(self._plan.rows))
            self._plan.save(self.folder)
        self.rows, self.notes = list(self._plan.rows), list(self._deliver())
        self.notes += dict.fromkeys(filter(None, (self._about_inputs(row) for row in self.rows)))
        return self

    def why_it_failed(self) -> str:
        """The scheduler's and the logs' reasons, unless `notes` already has the true one."""
        failures = filter(None, (job.failure() for job in self.jobs))
        if any(map(self._about_inputs, self.rows)) or not (failure := next(failures, None)):
            return ""
        return failure.causes_text()

    def _fetch(self, *parts: str) -> None:
        names = (f"{RUNS}/{self.folder.name}/{part}" for part in parts)
        self.jobs[0].fetch_into(self.folder.parent.parent, *names)

    def _submit_the_rest(self, timeout: float | None) -> bool:
        """Submit the tasks again, if they got somewhere and left points that have not begun."""
        plan = self._plan
        self._fetch("claims")
        begun = len(list(self.folder.glob("claims/*")))
        if not plan.begun < begun < len(plan.points):
            return False
        if was_cancelled(session_of(self._cluster), self.jobs):
            return False
        self._cluster.wait_for_room(plan.tasks, timeout)
        with chdir(self.jobs[0].folder), holding_ctrl_c():
            self.jobs.append(self._cluster.submit_sent(Path(RUNS, self.folder.name, "job-0.sh")))
            plan.jobs, plan.begun = [*plan.jobs, self.jobs[-1].id], begun
            plan.save(self.folder)
        tell(f"Job {self.jobs[-1].id} takes the {counted(len(plan.points) - begun, 'point')} left.")
        return True

    def _about_inputs(self, row: dict[str, Any]) -> str:
        place, here = Path(self._plan.place), self.folder.parent.parent
        for name in left_behind(row.get("error", ""), place, here, self.folder / "inputs"):
            fix = f"add --input {shlex.quote(name)}"
            return f"{name} lies beside the notebook, but was not sent. To send it, {fix}"
        return ""

    def _deliver(self) -> Iterator[str]:
        """Copy the results to `out` and to the current folder, and yield a note on each problem."""
        point = self.folder / "points/0"
        copies = {self.out: self.folder / "table.csv" if self.is_sweep else self._notebook_of(0)}
        for name in self._plan.results:
            if not any(self.folder.glob(f"points/*/{glob.escape(name)}")):
                yield f"It did not write {name}."
            elif not self.is_sweep:
                files = [
                    file for file in (point / name, *(point / name).rglob("*")) if file.is_file()
                ]
                copies |= {self.folder.parent.parent / f.relative_to(point): f for f in files}
        submitted = (self.folder / "input.ipynb").stat().st_mtime_ns
        for target, source in copies.items():
            if target.is_file() and filecmp.cmp(source, target, shallow=False):
                continue
            if target.exists() and target.stat().st_mtime_ns > submitted:
                yield f"{target} has changed since you submitted, so this run's stays in {source}"
            else:
                with arriving_in(target.parent) as draft:
                    shutil.copy(source, draft / target.name)

    def _notebook_of(self, number: int) -> Path:
        return self.folder / "points" / str(number) / "executed.ipynb"

    def _gather(self, number: int, state: str | None) -> dict[str, Any]:
        file = self._notebook_of(number)
        seconds = file.with_name(".seconds")  # written last, and only if all went well
        try:
            notebook = json.loads(file.read_bytes())
        except (FileNotFoundError, ValueError):  # a node that loses power can leave it empty
            notebook = json.loads((self.folder / "input.ipynb").read_bytes())
        row = {"point": number, **as_columns(self._plan.points[number])}
        if seconds.exists() and seconds.stat().st_size:  # a full disk can leave it empty
            found = {"state": "COMPLETED", "seconds": float(seconds.read_text())}
            return row | as_columns(values_in(notebook, self._plan.collects)) | found
        state = {None: "NOT SUBMITTED", "COMPLETED": "FAILED"}.get(state, state or "")
        died = file.with_name(".error")
        error = error_in(notebook) or (died.read_text() if died.exists() else "")
        row |= {"state": state, "error": error.rpartition("\n")[2]}
        if state != "NOT SUBMITTED":
            own = None if self.is_sweep else self.jobs[0].failure()
            causes = (own or explain_text(f"{error}\nJobState={state}")).causes[:2]
            fixes = (f"{cause.message} [{cause.code}]\nFix: {cause.fix}" for cause in causes)
            why = "\n".join(fixes).replace(
                " ID", f" {self.jobs[number // self._plan.array_size].id}"
            )
            mark_where_it_stopped(notebook, state, self._about_inputs(row) or why or error)
            write_whole(file, json.dumps(notebook, indent=1, ensure_ascii=False))
        return row

    def __str__(self) -> str:
        jobs = f"{'Jobs' if len(self.jobs) > 1 else 'Job'} {', '.join(job.id for job in self.jobs)}"
        if not self.rows:
            return f"{jobs}: {self.state}. To fetch what comes of it: labkit wait {self.id}"
        if not self.is_sweep:
            how = "" if self.state == "COMPLETED" else ", as far as it got,"
            said = [f"{jobs}: {self.state}. The notebook{how} is {self.out}", *self.notes]
            return printable(
                "\n".join([*said, f"All that it wrote is in {self.folder / 'points/0'}"])
            )
        done = sum(row["state"] == "COMPLETED" for row in self.rows)
        heading = f"{jobs}: {done:,} of {counted(len(self.rows), 'point')} completed."
        where = f"The table is {self.out}, and the notebooks are in {self.folder / 'points'}"
        return printable(
            "\n".join([heading, plain_table(self.rows[:MOST_ROWS_SHOWN]), where, *self.notes])
        )

    def html(self) -> str:
        return cards.card(cards.state_colour(self.state), cards.preformatted(str(self)))


def run_of(job: SubmittedJob, cluster: Cluster) -> NotebookRun | None:
    """The run that a job belongs to, if `labkit run` submitted it."""
    if not (named := re.search(rf"python ({RUNS}/[\w-]+)/on_node\.py", job.script)):
        return None
    for folder in (job.folder / named[1], Path.cwd() / named[1]):  # it may have been moved
        with suppress(OSError, ValidationError):
            plan = Plan.model_validate_json((folder / "run.json").read_bytes())
            found = (job if each == job.id else cluster.job(each) for each in plan.jobs)
            # An id that was used again has the later job's receipt.
            jobs = list(itertools.takewhile(lambda each: named[1] in each.script, found))
            return NotebookRun(folder, plan, jobs or [job], cluster)
    raise BadInput(
        f"{job.folder / named[1]} is gone. Run this in the folder that holds {RUNS} now. What the "
        f"job wrote is also in {named[1]}, in the site's work folder."
    )
