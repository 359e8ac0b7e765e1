"""A session: a site, its scheduler, and the connection over which commands reach it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from labkit.connection import Reply, connection_to
from labkit.connection.shell import Meanwhile, interruptible, with_set_up
from labkit.errors import BadInput, CommandFailed, SiteUnreachable
from labkit.files.script_files import ScriptSaver
from labkit.jobs.merging import KnownJobs
from labkit.jobs.notices import tell
from labkit.jobs.receipts import recent_receipts
from labkit.jobs.terminal_set_up import lines_for_typed_commands
from labkit.jobs.waiting_inputs import files_that_differ, inputs_among
from labkit.jobs.watcher import Watcher
from labkit.jobs.work_folders import SECONDS_FOR_AN_ANSWER, WorkFolders
from labkit.model.array_indices import format_indices
from labkit.model.job import check_file_names
from labkit.model.records import Hardware, Status, indices_in, job_number, named_by, parent_id
from labkit.model.site import Site
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.interface import Query

T = TypeVar("T")


class Session:
    """All that labkit needs to work on one site. Whatever talks to a site takes a session."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.scheduler = scheduler_named(site.scheduler)
        self.connection = connection_to(site)
        self.folders = WorkFolders(site, self.connection)
        self.watcher = Watcher(self.ask, self.scheduler, site.poll_seconds)
        self.script_saver = ScriptSaver()

    def __str__(self) -> str:
        way = f"through ssh {self.site.host}" if self.site.host else "on this machine"
        folder = self.folders.last_known()
        return f"Site {self.site.name}: {self.scheduler.title} {way}, work folder {folder}"

    def ask(self, query: Query[T], folder: str | None = None) -> T:
        """Run a query's command on the login node, and return its answer."""
        # Submit times are compared, so they must not change with the season or the time zone.
        settings = " ".join(["LC_ALL=C", "TZ=UTC0", *self.scheduler.reply_settings])
        lines = f"export {settings}\n{query.command}"
        reply = self.connection.run(lines, folder, SECONDS_FOR_AN_ANSWER)
        has_failed = reply.exit_code not in (0, *query.harmless_exits)
        if has_failed:
            self.raise_if_down(reply)
        # Some commands end with 0 after a complaint and no answer.
        if (has_failed or (reply.stderr and not reply.stdout)) and (
            another := query.otherwise(reply.stderr)
        ):
            return self.ask(another, folder)
        if has_failed:
            raise CommandFailed(
                f"`{query.command}` failed on {self.site.name}:\n{reply.stderr.strip()}"
            )
        return query.read(reply.stdout)

    def output_of(self, command: str, folder: str | None = None) -> str:
        """Run one of labkit's own commands, and return what it printed. It must succeed."""
        return self.ask(Query(command, str), folder)

    def shell(self, lines: str, claim: bool = True, meanwhile: Meanwhile | None = None) -> Reply:
        """Run lines of bash as if they were typed there, after sourcing the site's set-up."""
        commands = with_set_up(lines_for_typed_commands(self.site), lines)
        if meanwhile:
            return self.connection.watch(
                interruptible(commands), self.folders.current(claim), meanwhile
            )
        return self.connection.run(commands, self.folders.current(claim))

    def run_after_set_up(self, lines: str, exports: Sequence[str] = ()) -> Reply:
        """Run `exports`, the site's set-up, and then `lines`, which name their own site_options."""
        set_up = [*exports, *self.site.prelude, *self.scheduler.pass_settings_on]
        return self.connection.run(with_set_up(set_up, lines), self.folders.current(claim=False))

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

    def all_jobs(self) -> list[Status]:
        """The queue, with the jobs and tasks that have left it in the last day."""
        known = KnownJobs(self.ask, self.scheduler)
        known.look_back()
        return known.update(self.queue())

    def cancel(self, ids: Sequence[str | int]) -> list[Status]:
        """Cancel jobs, and return them as they were. One that has just ended is left as it is."""
        wanted = [self.scheduler.check_id(job_id) for job_id in ids]
        # scancel says nothing about an id that does not exist, so a typo would look like success.
        queue = self.queue()
        named = {job_id: named_by(job_id, queue) for job_id in wanted}
        found = [parent_id(rows[0].id) if i.isdigit() else i for i, rows in named.items() if rows]
        if found:
            self.ask(self.scheduler.cancel(found))
            if note := self.scheduler.note_cancelled(found):
                self.ask(note)
            self.watcher.expect_news()
        if unknown := [job_id for job_id, rows in named.items() if not rows]:
            raise CommandFailed(
                f"You have no job {', '.join(unknown)} in the queue of {self.site.name}.\n"
                f"{_live_tasks_in_words(job_number(unknown[0]), queue)}"
                + f"The others are cancelled: {', '.join(found)}.\n" * bool(found)
                + "List your jobs with: labkit jobs"
            )
        return [row for rows in named.values() for row in rows]

    def send(self, names: Sequence[str]) -> None:
        """Copy files or folders from the current folder to the site's work folder."""
        checked = check_file_names(names)
        if absent := [name for name in checked if not Path(name).exists()]:
            raise BadInput(
                f"Cannot send {', '.join(map(repr, absent))}: not found in {Path.cwd()}. "
                "Check the name, or run the cell that writes the file."
            )
        there = self.folders.current()
        if checked and (self.site.host or Path(there) != Path.cwd()):
            self._warn_of_waiting_jobs(checked, there)
        self.connection.send(Path.cwd(), checked, there)

    def fetch(self, names: Sequence[str]) -> None:
        """Copy files or folders from the site's work folder to the current folder."""
        self.folders.fetch(check_file_names(names))

    def _warn_of_waiting_jobs(self, names: Sequence[str], there: str) -> None:
        readers = {
            receipt.id: inputs
            for receipt in recent_receipts(self.site)
            if receipt.there == there
            and not self.watcher.has_ended(receipt.id, receipt.submitted)
            and (inputs := inputs_among(names, receipt))
        }
        with suppress(CommandFailed, SiteUnreachable):  # files can be sent while Slurm is down
            queue = self.queue() if readers else []
            waiting = {parent_id(task.id) for task in queue if task.state == "PENDING"}
            for job_id in sorted(waiting & readers.keys()):
                differ = files_that_differ(readers[job_id], partial(self.output_of, folder=there))
                if changed := list(islice(differ, 5)):
                    tell(
                        f"Warning: job {job_id} still waits, and will now read the new "
                        f"{', '.join(changed)}. If it needs the old contents, stop it with "
                        f"`labkit cancel {job_id}`, and give each job's files their own names."
                    )


def _live_tasks_in_words(number: int, queue: list[Status]) -> str:
    """A sentence on which tasks of an array could be cancelled, or "" if none could."""
    rows = [row for row in named_by(str(number), queue) if not row.ended]
    indices = format_indices(index for row in rows for index in indices_in(row.id))
    return f"The waiting and running tasks of job {number} are {indices}.\n" if indices else ""
