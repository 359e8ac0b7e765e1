"""A cluster: a site, its scheduler and the connection to it, joined."""

import functools
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from labkit.advice.check.checking import check_file, check_on_site, refusal, stop_on_errors
from labkit.advice.check.findings import Check
from labkit.advice.check.for_slurm.without_site import check_script
from labkit.advice.explain.explaining import explain_job
from labkit.advice.explain.explanation import Explanation
from labkit.advice.usage.memory_trace import MemoryTrace, trace_memory
from labkit.advice.usage.report import Report
from labkit.advice.usage.reporting import report_job
from labkit.connection import Reply, connection_to
from labkit.connection.at_most_once import run_once
from labkit.connection.shell import uses_modules, with_set_up
from labkit.connection.ssh_client import user_on
from labkit.display.live_output import live_display
from labkit.errors import BadInput, CommandFailed, LabkitError, SiteUnreachable
from labkit.files.script_files import ScriptSaver, read_script
from labkit.jobs.followed_job import SubmittedJob
from labkit.jobs.interrupts import holding_ctrl_c
from labkit.jobs.receipts import Receipt, find_receipt, keep_receipt
from labkit.jobs.results import JobFiles, fingerprints_command, fingerprints_in
from labkit.jobs.watcher import Watcher
from labkit.model.job import Job, check_file_name
from labkit.model.records import Hardware, NodeLoad, Status, Usage, job_number, parent_id
from labkit.model.script import Script
from labkit.model.site import Site, load_site
from labkit.schedulers import billing
from labkit.schedulers.interface import scheduler_named
from labkit.schedulers.templates import render

SECONDS_FOR_AN_ANSWER = 120

_clusters: dict[str, "Cluster"] = {}


def connect(site: str | Path | None = None) -> "Cluster":
    """The cluster of a site's name or file. By default the one that `labkit site show` shows."""
    settings = load_site(site)
    if "{user}" in settings.model_dump_json():
        settings = settings.for_user(user_on(settings))
    # One Cluster for each site, so that all of its jobs share one status call.
    return _clusters.setdefault(settings.model_dump_json(), Cluster(settings))


class Cluster:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._connection = connection_to(site)
        self.scheduler = scheduler_named(site.scheduler)
        self.watcher = Watcher(self.ask, site.poll_seconds, self.scheduler)
        self._saver = ScriptSaver()

    def __repr__(self) -> str:
        way = f"through ssh {self.site.host}" if self.site.host else "on this machine"
        folder = self._connection.work_folder()
        return f"Site {self.site.name}: {self.scheduler.title} {way}, work folder {folder}"

    def partition(self, role: str) -> str:
        """This site's name for the "cpu" or the "gpu" partition."""
        return self.site.partition(role)

    def hardware(self) -> Hardware:
        return self.scheduler.hardware(self.ask(self.scheduler.hardware_command))

    def script(self, job: Job) -> str:
        """The batch script for a job on this site."""
        return render(job, self.site)

    def save(self, job: Job) -> Path:
        """Write the job's script in the current folder. A file that you edited is left alone."""
        return self._saver.save(job.name, self.script(job))

    def check(self, job: Job | str | Path) -> Check:
        """The mistakes in a Job or in a script's file, with this site's limits. Submits nothing."""
        if isinstance(job, Job):
            return check_on_site(self, self.script(job))
        return check_file(job, self)

    def submit(self, job: Job) -> SubmittedJob:
        """Save the job's script, send it and the job's inputs, and submit it."""
        if job.log_folder:  # neither PBS nor an older Slurm makes it
            self.ask(f"mkdir -p {shlex.quote(job.log_folder)}")
        return self.submit_script(self.save(job), inputs=job.inputs, results=job.results)

    def submit_script(
        self,
        file: str | Path,
        inputs: Sequence[str] = (),
        results: Sequence[str] = (),
        *,
        force: bool = False,
        options: Sequence[str] = (),
    ) -> SubmittedJob:
        """Submit a script that you wrote yourself, exactly as it is. `options` go to sbatch."""
        file, results = Path(file), _file_names(results)
        text = read_script(file)
        script = self.scheduler.parse_script(text)
        if not force:
            stop_on_errors(self, file, text, script)
        self.send(*_file_names(inputs))
        return self._submit_as(self._deliver(file), file, text, script, results, options)

    def submit_sent(self, file: Path) -> SubmittedJob:
        """Submit one of labkit's own scripts, which `send` has already put on the site."""
        text = read_script(file)
        return self._submit_as(file.as_posix(), file, text, self.scheduler.parse_script(text))

    def _submit_as(
        self,
        name: str,
        file: Path,
        text: str,
        script: Script,
        results: Sequence[str] = (),
        options: Sequence[str] = (),
    ) -> SubmittedJob:
        command = self.scheduler.submit_command(
            name, [*billing.options_for(script, self.site), *options]
        )
        receipt = None
        try:
            with holding_ctrl_c():  # or there could be a job whose id nobody knows
                reply = self._submit(fingerprints_command(results) + command, text)
                job_id = self._id_in(reply, file, text)
                receipt = Receipt(
                    id=job_id,
                    name=script.request.name or file.name,
                    script=text,
                    command=command,
                    there=self._connection.work_folder(),
                    here=Path.cwd(),
                    log_patterns=self.scheduler.log_patterns(script, job_id, file.name),
                    results=list(results),
                    earlier_results=fingerprints_in(reply.stdout),
                )
                self._keep(receipt)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(
                f"Job {receipt.id} was submitted, and goes on. To pick it up: labkit wait "
                f"{receipt.id}"
                if receipt
                else "The job may have been submitted. To see: labkit jobs --all"
            )
            raise
        return self._follow(receipt)

    def _id_in(self, reply: Reply, file: Path, text: str) -> str:
        if job_id := self.scheduler.job_id(reply.stdout):
            return job_id
        self.raise_if_down(reply)
        check = check_script(text, self.site.scheduler)
        raise refusal(file, reply.stderr or reply.stdout, check, sent=True)

    def _keep(self, receipt: Receipt) -> None:
        """Save the receipt, and again with the moment that tells this job from a later one."""
        keep_receipt(self.site, receipt)
        if self.scheduler.submissions_commands:
            with suppress(LabkitError):  # the job exists now, and nothing may hide its id
                tasks = self.scheduler.queue(self.ask(self.scheduler.queue_of_command(receipt.id)))
                receipt.submitted = max((task.submitted for task in tasks), default="")
                keep_receipt(self.site, receipt)

    def job(self, job_id: str | int | None = None) -> SubmittedJob:
        """Pick a job up again, as after a restart of the kernel. With no id, the latest."""
        wanted = None if job_id is None else self.scheduler.check_id(job_id)
        job = self._follow(find_receipt(self.site, wanted))
        self.watcher.queue()  # or it would pass for waiting until the next question is due
        return job

    def jobs(self, ended: bool = False) -> list[Status]:
        """Your waiting and running jobs; with `ended`, also those that have just ended."""
        queue = self.scheduler.queue(self.ask(self.scheduler.queue_command))
        return [job for job in queue if ended or not job.ended]

    def cancel(self, *ids: str | int) -> None:
        """Cancel jobs. One that has just ended is left as it is."""
        wanted = [self.scheduler.check_id(job_id) for job_id in ids]
        # scancel says nothing about an id that does not exist, and a typo should not look fine.
        known = {job_number(job.id): parent_id(job.id) for job in self.jobs(ended=True)}
        unknown = [job_id for job_id in wanted if job_number(job_id) not in known]
        found = [known[int(i)] if i.isdigit() else i for i in wanted if i not in unknown]
        if found:
            self.ask(self.scheduler.cancel_command(found))
            self.watcher.expect_news()
        if unknown:
            raise CommandFailed(
                f"You have no job {', '.join(unknown)} in the queue of {self.site.name}. "
                "List your jobs with: labkit jobs"
            )

    def accounting(self, job_id: str | int) -> list[Usage]:
        """What a job used: one entry, or one for each task of an array."""
        command = self.scheduler.accounting_command([self.scheduler.check_id(job_id)])
        return self.scheduler.usage(self.ask(command))

    def explain(self, job_id: str | int, rules: Sequence[str | Path] = ()) -> Explanation:
        """Why a job failed, or still waits. `rules` are files with an instructor's own."""
        return explain_job(self, self.scheduler.check_id(job_id), rules)

    def report(self, job_id: str | int) -> Report:
        """What a job used beside what it asked for, and a better request."""
        return report_job(self, self.scheduler.check_id(job_id))

    def watch_memory(self, job_id: str | int, seconds: float | None = None) -> MemoryTrace:
        """Read a job's memory until it ends, or for `seconds`. A notebook plots it as it goes."""
        with live_display() as show:
            return trace_memory(self, self.scheduler.check_id(job_id), seconds, show)

    def node_loads(self) -> list[NodeLoad]:
        """What is free now, for each node of each partition."""
        return self.scheduler.node_loads(self.ask(self.scheduler.node_loads_command))

    def shell(self, lines: str) -> Reply:
        """Run lines of bash in the work folder on the login node, after the site's set-up."""
        return self._after_set_up(lines, exported=billing.exports_for(self.site))

    def send(self, *names: str) -> None:
        """Copy files or folders from the current folder to the site's work folder."""
        checked = _file_names(names)
        if absent := [name for name in checked if not Path(name).exists()]:
            raise BadInput(
                f"Cannot send {', '.join(map(repr, absent))}: not found in {Path.cwd()}. "
                "Check the name, or run the cell that writes the file."
            )
        self._connection.send(Path.cwd(), checked, self._connection.work_folder())

    def fetch(self, *names: str) -> None:
        """Copy files or folders from the site's work folder to the current folder."""
        self._connection.fetch(self._connection.work_folder(), _file_names(names), Path.cwd())

    def _follow(self, receipt: Receipt) -> SubmittedJob:
        self.watcher.follow(receipt.id, receipt.name, receipt.submitted)
        files = JobFiles(
            self._connection,
            receipt.there,
            receipt.here,
            receipt.log_patterns,
            receipt.results,
            receipt.earlier_results,
        )
        return SubmittedJob(receipt, self, files)

    def _deliver(self, file: Path) -> str:
        """Put a script where the site can read it, and return its name there."""
        folder = self._connection.work_folder()
        if not self.site.host and Path(folder) == Path.cwd():
            return str(file)
        self._connection.send(file.absolute().parent, [file.name], folder)
        return file.name

    def try_submitting(self, script: Script, command: str) -> Reply:
        """Run a command that ends in sbatch, with all that a real submission would be given."""
        return self._after_set_up(
            " ".join([command, *map(shlex.quote, billing.options_for(script, self.site))])
        )

    def _submit(self, command: str, text: str) -> Reply:
        # A job inherits `module` from the shell that submits it, which may need a login to have it.
        first = ["type module >/dev/null 2>&1 && export -f module"] if uses_modules(text) else []
        run = functools.partial(self._after_set_up, exported=first)
        if not self.site.host:
            return run(command)
        return run_once(run, command, f"{self!r} {command} {text}")

    def _after_set_up(self, lines: str, exported: Sequence[str] = ()) -> Reply:
        return self._connection.run(with_set_up([*exported, *self.site.prelude], lines))

    def ask(self, command: str) -> str:
        """The answer to one of labkit's own questions. `shell` is for yours."""
        # Times are compared, so they must not move with the season or with a laptop that travels.
        lines = f"export LC_ALL=C TZ=UTC0\n{command}"
        reply = self._connection.run(lines, timeout=SECONDS_FOR_AN_ANSWER)
        if reply.exit_code and (other := self.scheduler.fallback_command(command, reply.stderr)):
            return self.ask(other)
        if reply.exit_code and reply.exit_code not in self.scheduler.harmless_exits:
            self.raise_if_down(reply)
            raise CommandFailed(f"`{command}` failed on {self.site.name}:\n{reply.stderr.strip()}")
        return reply.stdout

    def raise_if_down(self, reply: Reply) -> None:
        words, title = reply.stderr.strip(), self.scheduler.title
        if reply.exit_code == 127:
            raise SiteUnreachable(
                f"{title}'s commands are not on PATH on {self.site.name}:\n{words}\n"
                "Add their folder to `path` in the site file, and check its `scheduler`."
            )
        if self.scheduler.is_down(words):
            advice = "" if self.site.when_down in words else f"\n{self.site.when_down}"
            raise SiteUnreachable(f"{title} does not answer on {self.site.name}:\n{words}{advice}")


def _file_names(names: Sequence[str]) -> tuple[str, ...]:
    try:
        return tuple(map(check_file_name, [names] if isinstance(names, str) else names))
    except ValueError as error:
        raise BadInput(str(error)) from None
