"""PBS as a `Scheduler`: each method pairs a command with the function that reads its reply."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

from labkit.errors import CommandFailed
from labkit.model.job import Job
from labkit.model.lab_record import JobRecord
from labkit.model.records import Hardware, NodeLoad, Status, Usage
from labkit.model.replies import Accepted, Accounting, JobDetails, Settings, UserLimits
from labkit.model.script import Script
from labkit.model.site import Site
from labkit.schedulers.interface import Query, Scheduler
from labkit.schedulers.pbs import (
    end_records,
    nodes_and_queues,
    pbs_commands,
    pbs_replies,
    pbs_values,
    qsub_script,
    template_values,
)

T = TypeVar("T")


class Pbs(Scheduler):
    """PBS Professional and OpenPBS. `Scheduler` says what each method is for."""

    title = "PBS"
    program = "qsub"
    version_command = pbs_commands.VERSION
    down_signs = ("cannot connect to server", "Communication failure")
    no_accounting_sign = ""  # job history is off by default, so any failure is taken to mean that

    def parse_script(self, text: str) -> Script:
        return qsub_script.parse_script(text)

    def choose_template(self, name: str, job: Job, site: Site) -> tuple[str, dict[str, Any]]:
        return f"pbs/{name}", template_values.values_for(job, site)

    def request_lines(self, job: Usage, memory: int | None, seconds: int | None) -> list[str]:
        lines = []
        if memory:
            chunks = re.sub(r":mem=[^:+]*", "", job.select).split("+")
            select = "+".join(f"{chunk}:mem={pbs_values.format_size(memory)}" for chunk in chunks)
            lines.append(f"#PBS -l select={select}")
        if seconds:
            lines.append(f"#PBS -l walltime={pbs_values.format_duration(seconds)}")
        return lines

    def site_options(self, script: Script, site: Site, options: Sequence[str] = ()) -> list[str]:
        return ["-A", site.account] if site.account and "account" not in script.options else []

    def keeping_a_record(self, script: Script) -> Query[list[str]] | None:
        shell = script.options.get("-S")
        if shell and re.search("[,@]", shell):  # one for each host, and we cannot know the host
            return None
        return Query(end_records.prepare(shell), end_records.options_in)

    def check_id(self, job_id: object) -> str:
        return pbs_commands.check_id(job_id)

    def submit(self, file: str, script: Script, options: Sequence[str]) -> Query[Accepted | None]:
        def read(reply: str) -> Accepted | None:
            if job_id := pbs_replies.job_id(reply):
                logs = pbs_commands.log_patterns(script, job_id, PurePath(file).name)
                return Accepted(job_id, logs)
            return None

        return Query(pbs_commands.submit(file, options), read)

    def cancel(self, ids: Sequence[str]) -> Query[str]:
        return _query(pbs_commands.cancel(ids), str)

    def note_cancelled(self, ids: Sequence[str]) -> Query[str]:
        return Query(end_records.note_deleted(ids), str)

    def queue(self, job_id: str | None = None) -> Query[list[Status]]:
        command = pbs_commands.queue_of(job_id) if job_id else pbs_commands.QUEUE
        return _query(command, pbs_replies.queue)

    def accounting(self, ids: Sequence[str]) -> Query[Accounting]:
        def read(reply: str) -> Accounting:
            return Accounting(pbs_replies.queue(reply), pbs_replies.usage(reply))

        return _query(pbs_commands.accounting(ids), read, noted=ids)

    def jobs_named(self, name: str) -> Query[list[JobRecord]]:
        return _query(pbs_commands.jobs_named(name), pbs_replies.job_records)

    def job_records(self, ids: Sequence[str]) -> Query[list[JobRecord]]:
        return _query(pbs_commands.accounting(ids), pbs_replies.job_records)

    def details(self, job_id: str, usage: Usage | None = None) -> Query[JobDetails]:
        return _query(pbs_commands.show_job(job_id), pbs_replies.job_details, noted=[job_id])

    def hardware(self) -> Query[Hardware]:
        return _query(pbs_commands.HARDWARE, nodes_and_queues.hardware)

    def node_loads(self) -> Query[list[NodeLoad]]:
        return _query(pbs_commands.HARDWARE, nodes_and_queues.node_loads)

    def settings(self) -> Query[Settings]:
        return _query(pbs_commands.SERVER, pbs_replies.settings)

    def user_limits(self, site: Site, partition: str | None) -> Query[UserLimits]:
        return _query(pbs_commands.LIMITS, lambda r: nodes_and_queues.user_limits(r, partition))


def _query(command: str, read: Callable[[str], T], noted: Sequence[str] = ()) -> Query[T]:
    """A query that allows for ids that are gone, and for a PBS that is too old to print JSON.

    If the server keeps no history, it reads what the `noted` jobs wrote of their own ends.
    """

    def otherwise(message: str) -> Query[T] | None:
        if end_records.NO_HISTORY not in message:
            plain = pbs_commands.without_json(command, message)
            return _query(plain, read, noted) if plain else None
        if noted:
            return Query(end_records.read(noted), read, harmless_exits=(1, 2))
        raise CommandFailed(f"PBS is {end_records.NO_HISTORY}.")

    return Query(command, read, pbs_commands.SOME_IDS_ARE_GONE, otherwise)


SCHEDULER = Pbs()
