"""A cluster: a site, its scheduler and the connection to it, joined."""

from collections.abc import Sequence
from pathlib import Path

from labkit.connection import Reply, connection_to
from labkit.errors import BadInput, CommandFailed, JobRefused, SiteUnreachable
from labkit.job import Job, check_file_name
from labkit.job_files import JobFiles
from labkit.records import Hardware, Status, Usage
from labkit.schedulers.slurm import commands, replies
from labkit.schedulers.slurm.render import render
from labkit.schedulers.slurm.script import parse_script
from labkit.script_files import ScriptSaver, read_script
from labkit.site import Site, load_site
from labkit.submitted import SubmittedJob
from labkit.watch import Watcher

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
        self._watcher = Watcher(self._ask, site.poll_seconds)
        self._saver = ScriptSaver()

    def __repr__(self) -> str:
        way = f"through ssh {self.site.host}" if self.site.host else "on this machine"
        return f"Site {self.site.name}: Slurm {way}, work folder {self._connection.work_folder()}"

    def partition(self, role: str) -> str:
        """This site's name for the "cpu" or the "gpu" partition."""
        return self.site.partition(role)

    def hardware(self) -> Hardware:
        return replies.hardware(self._ask(commands.HARDWARE))

    def script(self, job: Job) -> str:
        """The batch script for a job on this site."""
        return render(job, self.site)

    def save(self, job: Job) -> Path:
        """Write the job's script in the current folder. A file that you edited is left alone."""
        return self._saver.save(job.name, self.script(job))

    def submit(self, job: Job) -> SubmittedJob:
        """Save the job's script, send it and the job's inputs, and run sbatch."""
        return self.submit_script(self.save(job), inputs=job.inputs, results=job.results)

    def submit_script(
        self, file: str | Path, inputs: Sequence[str] = (), results: Sequence[str] = ()
    ) -> SubmittedJob:
        """Submit a script that you wrote yourself, exactly as it is."""
        file, results = Path(file), _file_names(results)
        text = read_script(file)
        script = parse_script(text)
        folder = self._connection.work_folder()
        self.send(*_file_names(inputs))
        command = commands.submit(self._deliver(file, folder))
        reply = self.shell(command)
        job_id = replies.job_id(reply.stdout)
        if job_id is None:
            self._raise_if_down(reply)
            raise _refusal(file, reply, [str(problem) for problem in script.problems])
        self._watcher.follow(job_id, script.request.name or file.name)
        logs = commands.log_patterns(script, job_id, file.name)
        files = JobFiles(self._connection, folder, Path.cwd(), logs, results)
        return SubmittedJob(job_id, text, command, self, self._watcher, files)

    def jobs(self, ended: bool = False) -> list[Status]:
        """Your waiting and running jobs; with `ended`, also those of the last few minutes."""
        return [job for job in replies.queue(self._ask(commands.QUEUE)) if ended or not job.ended]

    def cancel(self, *ids: str | int) -> None:
        """Cancel jobs. One that has just ended is left as it is."""
        wanted = [commands.check_id(job_id) for job_id in ids]
        # scancel says nothing about an id that does not exist, and a typo should not look fine.
        known = {replies.parent_id(job.id) for job in self.jobs(ended=True)}
        unknown = [job_id for job_id in wanted if replies.parent_id(job_id) not in known]
        if found := [job_id for job_id in wanted if job_id not in unknown]:
            self._ask(commands.cancel(found))
            self._watcher.expect_news()
        if unknown:
            raise CommandFailed(
                f"You have no job {', '.join(unknown)} in the queue of {self.site.name}. "
                "List your jobs with: labkit jobs"
            )

    def accounting(self, job_id: str | int) -> list[Usage]:
        """What a job used, from sacct: one entry, or one for each task of an array."""
        return replies.usage(self._ask(commands.accounting([commands.check_id(job_id)])))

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

    def _ask(self, command: str) -> str:
        reply = self._connection.run(command, timeout=SECONDS_FOR_AN_ANSWER)
        if reply.exit_code:
            self._raise_if_down(reply)
            raise CommandFailed(f"`{command}` failed on {self.site.name}:\n{reply.stderr.strip()}")
        return reply.stdout

    def _raise_if_down(self, reply: Reply) -> None:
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


def _refusal(file: Path, reply: Reply, causes: list[str]) -> JobRefused:
    words = (reply.stderr or reply.stdout).strip() or "(nothing, not even a job id)"
    ending = f"Your script is kept as {file}. Change it and submit it again."
    return JobRefused(
        "\n".join(["sbatch did not take the job. It said:", words, *causes[:5], ending])
    )
