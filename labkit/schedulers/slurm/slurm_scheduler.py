"""Slurm as a `Scheduler`: each method pairs a command with the function that reads its reply."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from labkit.model import units
from labkit.model.records import Hardware, NodeLoad, Status, Step, Usage
from labkit.model.replies import (
    Accepted,
    Accounting,
    JobDetails,
    Reservation,
    Settings,
    UserLimits,
)
from labkit.model.script import Script
from labkit.schedulers.interface import Query, Scheduler, SiteKey
from labkit.schedulers.slurm import (
    accounting,
    inherited,
    log_names,
    private_nodes,
    sbatch_script,
    site_keys,
    site_limits,
    site_options,
    slurm_commands,
    slurm_replies,
)

if TYPE_CHECKING:  # only named here, so `labkit check --offline` need not load them
    from labkit.model.job import Job
    from labkit.model.lab_record import JobRecord
    from labkit.model.site import Site

_NO_SACCT = (127,)  # the exit status where it is not installed. The queue can still be followed.


class Slurm(Scheduler):
    """Slurm's commands, and the readers of their replies. `Scheduler` explains each method."""

    title = "Slurm"
    program = "sbatch"
    version_command = slurm_commands.VERSION
    down_signs = ("Unable to contact slurm controller", "Munge encode failed", "Socket timed out")
    no_accounting_sign = "storage is disabled"
    has_dry_run = True
    reuses_ids = True
    memory_option = "--mem"
    pass_settings_on = site_options.PASS_SETTINGS_ON
    reply_settings = slurm_commands.REPLY_SETTINGS
    list_inherited = inherited.LIST

    def parse_script(self, text: str) -> Script:
        return sbatch_script.parse_script(text)

    def choose_template(self, name: str, job: Job, site: Site) -> tuple[str, dict[str, Any]]:
        return name, {}

    def request_lines(self, job: Usage, memory: int | None, seconds: int | None) -> list[str]:
        return [
            *([f"#SBATCH --mem={units.format_memory(memory)}"] if memory else []),
            *([f"#SBATCH --time={units.format_time(seconds)}"] if seconds else []),
        ]

    def site_options(self, script: Script, site: Site, options: Sequence[str] = ()) -> list[str]:
        return site_options.options_for(sbatch_script.with_options(script, options), site)

    def site_defaults(self, site: Site) -> list[str]:
        return site_options.defaults_in_bash(site)

    def about_inherited(self, reply: str, script: Script | None = None) -> str:
        return inherited.remark(reply, script)

    def check_id(self, job_id: object) -> str:
        return slurm_commands.check_id(job_id)

    def submit(self, file: str, script: Script, options: Sequence[str]) -> Query[Accepted | None]:
        def read(reply: str) -> Accepted | None:
            if not (job_id := slurm_replies.job_id(reply)):
                return None
            as_run = sbatch_script.with_options(script, options, inherited.options_in(reply))
            return Accepted(job_id, log_names.log_patterns(as_run, job_id, PurePath(file).name))

        return Query(slurm_commands.submit(file, options), read)

    def cancel(self, ids: Sequence[str]) -> Query[str]:
        return Query(slurm_commands.cancel(ids), str)

    def queue(self, job_id: str | None = None) -> Query[list[Status]]:
        command = slurm_commands.queue_of(job_id) if job_id else slurm_commands.QUEUE
        return Query(command, slurm_replies.queue)

    def accounting(self, ids: Sequence[str]) -> Query[Accounting]:
        def read(reply: str) -> Accounting:
            return Accounting(accounting.past_jobs(reply), accounting.usage(reply))

        return Query(slurm_commands.accounting(ids), read)

    def recorded_states(self, ids: Sequence[str]) -> Query[list[Status]]:
        return Query(slurm_commands.recorded_states(ids), accounting.past_jobs, _NO_SACCT)

    def ended_lately(self) -> Query[list[Status]]:
        return Query(slurm_commands.ENDED_LATELY, accounting.past_jobs, _NO_SACCT)

    def jobs_named(self, name: str) -> Query[list[JobRecord]]:
        from labkit.schedulers.slurm.sacct_records import job_records

        # Some sites refuse a query over a long time.
        last_week = Query(slurm_commands.jobs_named(name, days=7), job_records)
        command = slurm_commands.jobs_named(name, days=180)
        return Query(command, job_records, otherwise=lambda _: last_week)

    def job_records(self, ids: Sequence[str]) -> Query[list[JobRecord]]:
        from labkit.schedulers.slurm.sacct_records import job_records

        return Query(slurm_commands.job_records(ids), job_records)

    def details(self, job_id: str, usage: Usage | None = None) -> Query[JobDetails]:
        # scontrol forgets a job minutes after its end. sacct keeps its folder, but not its logs.
        def read_folder(reply: str) -> JobDetails:
            ids = {job_id, usage.own_id if usage else job_id}
            return JobDetails(log_patterns=log_names.likely_logs(reply.partition("\n")[0], ids))

        has_logs = usage and "[" not in job_id  # tasks that share a row have never started
        from_sacct = Query(slurm_commands.work_folder(job_id), read_folder) if has_logs else None
        command = slurm_commands.show_job(job_id)
        return Query(command, slurm_replies.job_details, otherwise=lambda _: from_sacct)

    def hardware(self) -> Query[Hardware]:
        def if_private(message: str) -> Query[Hardware] | None:
            averages = Query(private_nodes.PARTITIONS, private_nodes.hardware)
            return averages if private_nodes.REFUSED in message else None

        return Query(slurm_commands.HARDWARE, slurm_replies.hardware, otherwise=if_private)

    def node_loads(self) -> Query[list[NodeLoad]]:
        def if_private(message: str) -> Query[list[NodeLoad]] | None:
            return Query("true", lambda _: []) if private_nodes.REFUSED in message else None

        return Query(slurm_commands.NODE_LOADS, slurm_replies.node_loads, otherwise=if_private)

    def settings(self) -> Query[Settings]:
        return Query(slurm_commands.CONFIGURATION, slurm_replies.settings)

    def user_limits(self, site: Site, partition: str | None) -> Query[UserLimits]:
        read = partial(site_limits.user_limits, site=site, partition_name=partition)
        return Query(site_limits.LIMITS, read)

    def reservations(self) -> Query[list[Reservation]]:
        return Query(site_limits.RESERVATIONS, site_limits.reservations)

    def running_steps(self, own_ids: Sequence[str]) -> Query[dict[str, list[Step]]]:
        return Query(slurm_commands.running_steps(own_ids), accounting.running_steps)

    def is_id_reused(self, job_id: str, submitted: str) -> Query[bool]:
        read = partial(slurm_replies.shows_a_later_job, submitted=submitted)
        from_sacct = Query(slurm_commands.submit_times(job_id), read)
        return Query(slurm_commands.show_job(job_id), read, otherwise=lambda _: from_sacct)

    def suggest_site_keys(
        self, output_of: Callable[[str], str], hardware: Hardware, cpu_partition: str | None
    ) -> list[SiteKey]:
        return list(site_keys.suggested_keys(output_of, hardware, cpu_partition))


SCHEDULER = Slurm()
