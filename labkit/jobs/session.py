"""A session: a site, its scheduler, and the connection over which commands reach it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from labkit.connection import Reply, connection_to
from labkit.connection.shell import with_set_up
from labkit.errors import BadInput, CommandFailed, SiteUnreachable
from labkit.files.script_files import ScriptSaver
from labkit.jobs.watcher import Watcher
from labkit.model.job import check_file_names
from labkit.model.records import Hardware, Status, job_number, parent_id
from labkit.model.site import Site
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.interface import Query

T = TypeVar("T")

SECONDS_FOR_AN_ANSWER = 120


class Session:
    """All that labkit needs to work on one site. Whatever talks to a site takes a session."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.scheduler = scheduler_named(site.scheduler)
        self.connection = connection_to(site)
        self.watcher = Watcher(self.ask, self.scheduler, site.poll_seconds)
        self.script_saver = ScriptSaver()

    def __str__(self) -> str:
        way = f"through ssh {self.site.host}" if self.site.host else "on this machine"
        folder = self.connection.work_folder()
        return f"Site {self.site.name}: {self.scheduler.title} {way}, work folder {folder}"

    def ask(self, query: Query[T]) -> T:
        """Run a query's command on the login node, and return its answer."""
        # Submit times are compared, so they must not change with the season or the time zone.
        lines = f"export LC_ALL=C TZ=UTC0\n{query.command}"
        reply = self.connection.run(lines, timeout=SECONDS_FOR_AN_ANSWER)
        if reply.exit_code in (0, *query.harmless_exits):
            return query.read(reply.stdout)
        self.raise_if_down(reply)
        if another := query.otherwise(reply.stderr):
            return self.ask(another)
        raise CommandFailed(
            f"`{query.command}` failed on {self.site.name}:\n{reply.stderr.strip()}"
        )

    def output_of(self, command: str) -> str:
        """Run one of labkit's own commands, and return what it printed. It must succeed."""
        return self.ask(Query(command, str))

    def shell(self, lines: str) -> Reply:
        """Run a user's lines of bash, with the site's account and its set-up lines in effect."""
        return self.run_after_set_up(lines, self.scheduler.account_exports(self.site))

    def run_after_set_up(self, lines: str, exports: Sequence[str] = ()) -> Reply:
        """Run `exports`, then the site's set-up lines, and then `lines`."""
        return self.connection.run(with_set_up([*exports, *self.site.prelude], lines))

    def raise_if_down(self, reply: Reply) -> None:
        """Raise SiteUnreachable if the reply shows that the scheduler is missing or is down."""
        words, title = reply.stderr.strip(), self.scheduler.title
        if reply.exit_code == 127:
            raise SiteUnreachable(
                f"{title}'s commands are not on PATH on {self.site.name}:\n{words}\n"
                "Add their folder to `path` in the site file, and check its `scheduler`."
            )
        if any(sign in words for sign in self.scheduler.down_signs):
            advice = "" if self.site.when_down in words else f"\n{self.site.when_down}"
            raise SiteUnreachable(f"{title} does not answer on {self.site.name}:\n{words}{advice}")

    def hardware(self) -> Hardware:
        """The site's partitions and nodes."""
        return self.ask(self.scheduler.hardware())

    def queue(self) -> list[Status]:
        """The user's jobs, including those that have just ended. This asks the scheduler now."""
        return self.ask(self.scheduler.queue())

    def cancel(self, ids: Sequence[str | int]) -> None:
        """Cancel jobs. One that has just ended is left as it is."""
        wanted = [self.scheduler.check_id(job_id) for job_id in ids]
        # scancel says nothing about an id that does not exist, so a typo would look like success.
        known = {job_number(job.id): parent_id(job.id) for job in self.queue()}
        unknown = [job_id for job_id in wanted if job_number(job_id) not in known]
        found = [known[int(i)] if i.isdigit() else i for i in wanted if i not in unknown]
        if found:
            self.ask(self.scheduler.cancel(found))
            self.watcher.expect_news()
        if unknown:
            raise CommandFailed(
                f"You have no job {', '.join(unknown)} in the queue of {self.site.name}. "
                "List your jobs with: labkit jobs"
            )

    def send(self, names: Sequence[str]) -> None:
        """Copy files or folders from the current folder to the site's work folder."""
        checked = check_file_names(names)
        if absent := [name for name in checked if not Path(name).exists()]:
            raise BadInput(
                f"Cannot send {', '.join(map(repr, absent))}: not found in {Path.cwd()}. "
                "Check the name, or run the cell that writes the file."
            )
        self.connection.send(Path.cwd(), checked, self.connection.work_folder())

    def fetch(self, names: Sequence[str]) -> None:
        """Copy files or folders from the site's work folder to the current folder."""
        self.connection.fetch(self.connection.work_folder(), check_file_names(names), Path.cwd())
