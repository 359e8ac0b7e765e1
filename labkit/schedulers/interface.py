"""What the rest of labkit may ask of a scheduler. slurm/ and pbs/ each implement it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:  # only named here, so they need not be loaded until a scheduler is
    from labkit.model.job import Job
    from labkit.model.lab_record import JobRecord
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
    from labkit.model.site import Site

T = TypeVar("T")
U = TypeVar("U")

SiteKey = tuple[str, Any, str]  # a key of a site file, its value or None, and a comment


@dataclass(frozen=True)
class Query(Generic[T]):
    """A command for the login node, and the function that turns its output into an answer.

    For example, `session.ask(Query("nproc", int))` gives the login node's number of CPUs.
    """

    command: str
    read: Callable[[str], T]
    harmless_exits: tuple[int, ...] = ()  # exit statuses with which the output still counts
    # If the command fails, this gets its error message, and may offer another query to try.
    otherwise: Callable[[str], Query[T] | None] = lambda message: None

    @property
    def program(self) -> str:
        """The command's first word, such as sacct."""
        return self.command.split()[0]

    def then(self, change: Callable[[T], U]) -> Query[U]:
        """The same query, with its answer passed through `change`."""
        return Query(
            self.command,
            lambda reply: change(self.read(reply)),
            self.harmless_exits,
            lambda message: other.then(change) if (other := self.otherwise(message)) else None,
        )


class Scheduler(ABC):
    """A batch system. States and options get Slurm's names, whichever scheduler it is."""

    title: str  # as messages name it
    program: str  # the command that submits a script
    version_command: str
    down_signs: tuple[str, ...]  # words of an error message which mean that it is not answering
    no_accounting_sign: str  # words which mean that the site keeps no record of ended jobs
    has_dry_run = False  # whether it can judge a script without submitting it
    reuses_ids = False  # whether a later job can get the id of an earlier one
    memory_option: str | None = None  # overrides a script's memory from the command line
    pass_settings_on: tuple[str, ...] = ()  # lines of bash after which a job inherits variables
    reply_settings: tuple[str, ...] = ()  # NAME=value, for variables that shape its replies
    list_inherited = ""  # a command that prints the variables which `program` obeys

    @abstractmethod
    def parse_script(self, text: str) -> Script:
        """Read a batch script's directives, as `program` would."""

    @abstractmethod
    def choose_template(self, name: str, job: Job, site: Site) -> tuple[str, dict[str, Any]]:
        """The path of the template `name` in slurm_templates/, and any extra values it needs."""

    @abstractmethod
    def request_lines(self, job: Usage, memory: int | None, seconds: int | None) -> list[str]:
        """The directives with which a job like this one asks for that memory and time."""

    @abstractmethod
    def site_options(self, script: Script, site: Site, options: Sequence[str] = ()) -> list[str]:
        """Options of `program` for what the site file gives, unless the script or `options` do."""

    @abstractmethod
    def check_id(self, job_id: object) -> str:
        """A job id as the commands take it. Raises BadInput for anything else."""

    @abstractmethod
    def submit(self, file: str, script: Script, options: Sequence[str]) -> Query[Accepted | None]:
        """Submit the script in `file`. The answer is None if the reply holds no job id."""

    @abstractmethod
    def cancel(self, ids: Sequence[str]) -> Query[str]:
        """Cancel jobs, or tasks of arrays."""

    @abstractmethod
    def queue(self, job_id: str | None = None) -> Query[list[Status]]:
        """One job's tasks, or else all the user's jobs, including those that have just ended."""

    @abstractmethod
    def accounting(self, ids: Sequence[str]) -> Query[Accounting]:
        """How these jobs ended and what they used, also long after they have left the queue."""

    @abstractmethod
    def jobs_named(self, name: str) -> Query[list[JobRecord]]:
        """What accounting says of the user's jobs with this name, as evidence for a lab."""

    @abstractmethod
    def job_records(self, ids: Sequence[str]) -> Query[list[JobRecord]]:
        """The same for any user's jobs, by id. It includes earlier jobs that had these ids."""

    @abstractmethod
    def details(self, job_id: str, usage: Usage | None = None) -> Query[JobDetails]:
        """One job's full record. `usage` helps to find the logs of a job that has been purged."""

    @abstractmethod
    def hardware(self) -> Query[Hardware]:
        """The partitions, their nodes and their limits."""

    @abstractmethod
    def node_loads(self) -> Query[list[NodeLoad]]:
        """What is free on each node now."""

    @abstractmethod
    def settings(self) -> Query[Settings]:
        """The scheduler's configuration."""

    @abstractmethod
    def user_limits(self, site: Site, partition: str | None) -> Query[UserLimits]:
        """How many jobs the user may have in a partition, and how long each may be."""

    def listing_commands(self, ended: bool = True) -> list[str]:
        """The commands behind a list of the user's jobs, to show beside it."""
        lately = self.ended_lately() if ended else None
        return [self.queue().command, *([lately.command] if lately else [])]

    # A scheduler that cannot do one of the following leaves it as it is here.

    def recorded_states(self, ids: Sequence[str]) -> Query[list[Status]]:
        """Only the states from `accounting`, which a scheduler may be able to give more cheaply."""
        return self.accounting(ids).then(lambda answer: answer.statuses)

    def ended_lately(self) -> Query[list[Status]] | None:
        """The user's jobs that accounting saw end in the last day."""
        return None

    def running_steps(self, own_ids: Sequence[str]) -> Query[dict[str, list[Step]]] | None:
        """The memory that running jobs use at this moment, by each job's own id."""
        return None

    def is_id_reused(self, job_id: str, submitted: str) -> Query[bool] | None:
        """Whether the id now belongs to a job that was submitted later than `submitted`."""
        return None

    def reservations(self) -> Query[list[Reservation]] | None:
        """The nodes that are kept for certain users."""
        return None

    def keeping_a_record(self, script: Script) -> Query[list[str]] | None:
        """Options of `program` with which a job notes its own end, if the site would forget it."""
        return None

    def note_cancelled(self, ids: Sequence[str]) -> Query[str] | None:
        """Keep such a record for cancelled jobs, which cannot if they never started."""
        return None

    def site_defaults(self, site: Site) -> list[str]:
        """Lines of bash after which a typed command needs none of the `site_options`."""
        return []

    def about_inherited(self, reply: str, script: Script | None = None) -> str:
        """Name the variables from `list_inherited`: all, or those that override this script."""
        return ""

    def suggest_site_keys(
        self, output_of: Callable[[str], str], hardware: Hardware, cpu_partition: str | None
    ) -> list[SiteKey]:
        """This scheduler's own keys for a new site file. `output_of` runs a command there."""
        return []
