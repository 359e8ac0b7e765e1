"""A cluster: a site, its scheduler and the connection to it, joined."""

from collections.abc import Sequence
from pathlib import Path

from labkit.advice.check import check_script
from labkit.advice.explanation import Explanation
from labkit.advice.findings import Check
from labkit.advice.report_card import Report
from labkit.connection import Reply, connection_to
from labkit.errors import BadInput, CommandFailed, SiteUnreachable
from labkit.job import Job, check_file_name
from labkit.job_files import JobFiles
from labkit.notebook import live_display
from labkit.records import Hardware, NodeLoad, Status, Usage
from labkit.schedulers.slurm import accounting, commands, replies
from labkit.schedulers.slurm.render import render
from labkit.schedulers.slurm.script import parse_script
from labkit.script_files import ScriptSaver, read_script
from labkit.site import Site, load_site
from labkit.submitted import SubmittedJob
from labkit.watch import Watcher
from labkit.workflows.check import check_file, check_on_site, refusal, stop_on_errors
from labkit.workflows.explain import explain_job
from labkit.workflows.memory_trace import MemoryTrace, trace_memory
from labkit.workflows.report import report_job

SECONDS_FOR_AN_ANSWER = 120

_clusters: dict[str, "Cluster"] = {}


def connect(site: str | Path | None = None) -> "Cluster":
    """The cluster of a site's name or file. By default LABKIT_SITE, or else `practice`."""
    settings = load_site(site)
    # One Cluster for each site, so that all of its jobs share one status call.
    return _clusters.setdefault(settings.model_dump_json(), Cluster(settings))


class Cluster:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._connection = connection_to(site)
        self.watcher = Watcher(self.ask, site.poll_seconds)
        self._saver = ScriptSaver()

    def __repr__(self) -> str:
        way = f"through ssh {self.site.host}" if self.site.host else "on this machine"
        return f"Site {self.site.name}: Slurm {way}, work folder {self._connection.work_folder()}"

    def partition(self, role: str) -> str:
        """This site's name for the "cpu" or the "gpu" partition."""
        return self.site.partition(role)

    def hardware(self) -> Hardware:
        return replies.hardware(self.ask(commands.HARDWARE))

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
        """Save the job's script, send it and the job's inputs, and run sbatch."""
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
        script = parse_script(text)
        if not force:
            stop_on_errors(self, file, text, script)
        folder = self._connection.work_folder()
        self.send(*_file_names(inputs))
        command = commands.submit(self._deliver(file, folder), options)
        reply = self.shell(command)
        job_id = replies.job_id(reply.stdout)
        if job_id is None:
            self.raise_if_down(reply)
            raise refusal(file, reply.stderr or reply.stdout, check_script(text), sent=True)
        self.watcher.follow(job_id, script.request.name or file.name)
        logs = commands.log_patterns(script, job_id, file.name)
        files = JobFiles(self._connection, folder, Path.cwd(), logs, results)
        return SubmittedJob(job_id, text, command, self, self.watcher, files)

    def jobs(self, ended: bool = False) -> list[Status]:
        """Your waiting and running jobs; with `ended`, also those of the last few minutes."""
        return [job for job in replies.queue(self.ask(commands.QUEUE)) if ended or not job.ended]

    def cancel(self, *ids: str | int) -> None:
        """Cancel jobs. One that has just ended is left as it is."""
        wanted = [commands.check_id(job_id) for job_id in ids]
        # scancel says nothing about an id that does not exist, and a typo should not look fine.
        known = {replies.parent_id(job.id) for job in self.jobs(ended=True)}
        unknown = [job_id for job_id in wanted if replies.parent_id(job_id) not in known]
        if found := [job_id for job_id in wanted if job_id not in unknown]:
            self.ask(commands.cancel(found))
            self.watcher.expect_news()
        if unknown:
            raise CommandFailed(
                f"You have no job {', '.join(unknown)} in the queue of {self.site.name}. "
                "List your jobs with: labkit jobs"
            )

    def accounting(self, job_id: str | int) -> list[Usage]:
        """What a job used, from sacct: one entry, or one for each task of an array."""
        return accounting.usage(self.ask(commands.accounting([commands.check_id(job_id)])))

    def explain(self, job_id: str | int, rules: Sequence[str | Path] = ()) -> Explanation:
        """Why a job failed, or still waits. `rules` are files with an instructor's own."""
        return explain_job(self, commands.check_id(job_id), rules)

    def report(self, job_id: str | int) -> Report:
        """What a job used beside what it asked for, and a better request."""
        return report_job(self, commands.check_id(job_id))

    def watch_memory(self, job_id: str | int, seconds: float | None = None) -> MemoryTrace:
        """Read a job's memory until it ends, or for `seconds`. A notebook plots it as it goes."""
        with live_display() as show:
            return trace_memory(self, commands.check_id(job_id), seconds, show)

    def node_loads(self) -> list[NodeLoad]:
        """What is free now, for each node of each partition."""
        return replies.node_loads(self.ask(commands.NODE_LOADS))

    def shell(self, lines: str) -> Reply:
        """Run lines of bash in the work folder on the login node, after the site's set-up."""
        return self._connection.run("\n".join([*self.site.setup, lines]))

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

    def _deliver(self, file: Path, folder: str) -> str:
        """Put a script where the site can read it, and return its name there."""
        if not self.site.host and Path(folder) == Path.cwd():
            return str(file)
        self._connection.send(file.absolute().parent, [file.name], folder)
        return file.name

    def ask(self, command: str) -> str:
        """The answer to one of labkit's own questions. `shell` is for yours."""
        reply = self._connection.run(command, timeout=SECONDS_FOR_AN_ANSWER)
        if reply.exit_code:
            self.raise_if_down(reply)
            raise CommandFailed(f"`{command}` failed on {self.site.name}:\n{reply.stderr.strip()}")
        return reply.stdout

    def raise_if_down(self, reply: Reply) -> None:
        words = reply.stderr.strip()
        if reply.exit_code == 127:
            raise SiteUnreachable(
                f"Slurm's commands are not on PATH on {self.site.name}:\n{words}\n"
                "Add their folder to `path` in the site file."
            )
        if replies.controller_is_down(words):
            advice = "" if self.site.when_down in words else f"\n{self.site.when_down}"
            raise SiteUnreachable(f"Slurm does not answer on {self.site.name}:\n{words}{advice}")


def _file_names(names: Sequence[str]) -> tuple[str, ...]:
    try:
        return tuple(map(check_file_name, [names] if isinstance(names, str) else names))
    except ValueError as error:
        raise BadInput(str(error)) from None
