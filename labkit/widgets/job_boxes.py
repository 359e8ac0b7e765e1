"""The boxes of the job form: they turn what is typed into a Job, or say what is wrong with it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from labkit.cluster import Cluster
from labkit.errors import InvalidJob
from labkit.model.job import Job
from labkit.model.limits import limit_problems
from labkit.model.units import memory_meant
from labkit.widgets.fields import LABELS, Field, limit_notes


class JobBoxes:
    """A box for each field of a Job. `on_typing` is called when a person changes one."""

    def __init__(self, job: Job, cluster: Cluster, on_typing: Callable[[], None]) -> None:
        self.job = job  # the last one that was valid
        self.typed: dict[str, str] = {}  # the text of each box that a person has changed
        self._cluster = cluster
        self._hardware = cluster.hardware()
        self._on_typing = on_typing
        self._unshown: dict[str, Any] = {}  # fields that have no box, such as `results`
        self._is_filling = False  # whether it is code that changes the boxes now
        partitions = [partition.name for partition in self._hardware.partitions]
        self._fields = {name: Field(name, partitions) for name in LABELS}
        self.rows = [field.row for field in self._fields.values()]
        for field in self._fields.values():
            field.box.observe(lambda _, field=field: self._on_change(field), "value")

    def fill(self, values: dict[str, Any]) -> None:
        """Put values in the boxes, by their names in Job."""
        self._is_filling = True
        try:
            for name, value in values.items():
                if name == "partition":
                    self._fields[name].write(self._offer_partition(value))
                elif name in self._fields:
                    self._fields[name].write(value)
                else:
                    self._unshown[name] = value
        finally:
            self._is_filling = False

    def type_again(self, typed: dict[str, str]) -> None:
        """Put back what a person typed into an earlier form."""
        for name in typed.keys() & self._fields.keys():
            text = self._offer_partition(typed[name]) if name == "partition" else typed[name]
            self._fields[name].box.value = text

    def check(self) -> dict[str, str]:
        """Make `job` from the boxes, mark the wrong ones, and return the reason for each."""
        problems = self._read_job()
        partition = self._hardware.partition(self._fields["partition"].read())
        notes = limit_notes(partition) if partition and not partition.is_private else {}
        for name, most in self._cluster.site.limits.model_dump(exclude_none=True).items():
            notes[name] = f"up to {most} in this course"
        for name, field in self._fields.items():
            field.annotate(notes.get(name, ""), problems.get(name))
        return problems

    def _on_change(self, field: Field) -> None:
        if not self._is_filling:
            self.typed[field.name] = field.box.value
            self._on_typing()

    def _offer_partition(self, choice: str | None) -> str:
        """The menu entry for a role or a name. An unknown one is added, and marked as wrong."""
        name = self._cluster.site.partition_for(self.job.replace(partition=choice))
        found = self._hardware.partition(name)
        menu = self._fields["partition"].box
        entry = found.name if found else name or str(menu.options[0])
        if entry not in menu.options:
            menu.options = [*menu.options, entry]
        return entry

    def _read_job(self) -> dict[str, str]:
        values, problems = dict(self._unshown), {}
        for name, field in self._fields.items():
            try:
                values[name] = field.read()
            except ValueError as error:
                problems[name] = str(error)
        try:
            job = self.job = Job(**values)
        except InvalidJob as error:
            problems |= error.problems
            # The limits can still be held against the fields that are right.
            right = {name: value for name, value in values.items() if name not in problems}
            # So can the size that 4.2G stands for. It is no use to suggest one that is too large.
            right["memory"] = right.get("memory") or memory_meant(values["memory"] or "")
            with suppress(InvalidJob):
                return problems | self._past_limits(Job(**{"command": "true", **right}))
            return problems
        return self._past_limits(job) | problems

    def _past_limits(self, job: Job) -> dict[str, str]:
        try:
            request = self._cluster.scheduler.parse_script(self._cluster.script(job)).request
        except InvalidJob as error:  # a job that this scheduler cannot express
            return error.problems
        site = self._cluster.site
        return limit_problems(request, self._hardware) | site.limits.problems_with(job)
