"""A site: where jobs run and how to reach it. Each is one small TOML file."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from labkit.errors import BadInput, SiteUnreachable
from labkit.files.folders import sites_folder
from labkit.files.toml_files import nearest, read_toml
from labkit.model import units
from labkit.model.frozen import Frozen
from labkit.model.job import Job, Memory, Time, matching
from labkit.model.site_choice import PRACTICE_SITES, START_PRACTICE, chosen_site
from labkit.text import SPACES

ON_THE_SITE = "LABKIT_HERE"  # set, this machine is part of the site, so its `host` is not needed
SET_UP_FILE = "labkit-env.sh"  # in the work folder, for a student to source in a terminal
SIMULATED = "GPU jobs are SIMULATED: they run on the CPU, in numba's CUDA simulator."

Word = Annotated[str, matching(r"\w[\w.@:+-]*", "Write one word, with no spaces.")]
Line = Annotated[str, matching(rf"[^\n\r\0{SPACES}]+", "Write one line, with no pasted spaces.")]
Count = Annotated[int, Field(ge=1)]


def _ssh_option(option: str) -> str:
    if not (found := re.fullmatch(r"([A-Za-z0-9]+) *[= ] *(\S.*)", option)):
        raise ValueError('Write it as in an SSH config, as in "Port=2222".')
    if re.match("(?i)batchmode|stricthostkeychecking|control|nohostauthentication", found[1]):
        raise ValueError(
            f"Remove {found[1]}: labkit sets it, so that no prompt or key goes unseen."
        )
    return option


class Limits(Frozen):
    """The most that a student may ask for, where that is less than the site itself reports."""

    nodes: Count | None = None
    tasks: Count | None = None
    cpus_per_task: Count | None = None
    memory: Memory | None = None
    gpus: Annotated[int, Field(ge=0)] | None = None
    time: Time | None = None
    array_size: Count | None = None
    submitted_jobs: Count | None = None
    running_jobs: Count | None = None

    def problems_with(self, job: Job) -> dict[str, str]:
        """The reason for each of a job's fields that asks for more than these limits allow."""
        read: dict[str, Callable[[str], int | None]] = {
            "memory": units.parse_memory,
            "time": units.parse_time,
        }
        problems = {}
        for field, most in self.model_dump(exclude_none=True, include={*Job.model_fields}).items():
            wanted, allowed = (read.get(field, int)(n or "0") for n in (getattr(job, field), most))
            if (wanted or 0) > (allowed or 0):
                problems[field] = f"This course allows {most} at most."
        return problems


class Scratch(Frozen):
    """Where a job finds fast temporary space on its node, and how it cleans up there."""

    folder: Annotated[str, matching(r'[^"`\n\\]+', "Write a path or a variable.")] = (
        "${TMPDIR:-/tmp}"
    )
    resource: Word | None = None
    clean: Line = 'rm -rf -- "$TMPDIR"'


class Site(Frozen):
    """The keys of a site file. docs/sites.md explains each."""

    version: Literal[1]
    name: str
    scheduler: Literal["slurm", "pbs"] = "slurm"
    host: Word | None = None
    ssh_config: str | None = None
    ssh_program: str = "ssh"
    ssh_options: tuple[Annotated[str, AfterValidator(_ssh_option)], ...] = ()
    work_folder: str | None = None
    path: tuple[str, ...] = ()
    module_init: Annotated[str, matching(r"(~/|/)[^\n]+", "Start it with / or ~/.")] | None = None
    setup: tuple[str, ...] = ()
    environment: Annotated[str, matching(r"(~/|/)[^:\n]+", "Start it with / or ~/.")] | None = None
    account: Word | None = None
    qos: Word | None = None
    gpu_request: Literal["gres", "gpus-per-node", "shard"] = "gres"
    gpu_type: Word | None = None
    memory_per_cpu: Memory | None = None
    whole_node_by_default: bool = False
    mpi_launcher: Line | None = None
    mail: Annotated[str, matching(r"[\w.+{}-]+@[\w.-]+", "Write {user}@example.org.")] | None = None
    mail_when: tuple[Literal["begin", "end", "fail"], ...] = Field(
        default=("end", "fail"), min_length=1
    )
    templates: str | None = None
    poll_seconds: float = Field(default=5, ge=0.1, le=600)
    when_down: str = "Check your network or VPN, and the site's status page."
    simulated_gpus: bool | None = None  # unset, only the practice cluster's are
    partitions: dict[str, Word] = Field(default_factory=dict)
    reservations: dict[str, Word] = Field(default_factory=dict)
    scratch: Scratch = Field(default_factory=Scratch)
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="after")
    def _keys_agree(self) -> "Site":
        if self.scheduler == "pbs" and (self.qos or self.gpu_type or self.gpu_request != "gres"):
            raise ValueError("qos, gpu_request and gpu_type are Slurm's. Remove them for PBS.")
        if self.whole_node_by_default and not self.memory_per_cpu:
            raise ValueError(
                "Add memory_per_cpu, or a job that names no memory takes a whole node."
            )
        # TOML gives a key below a table's heading to that table, where it would pass for a role.
        for table, roles in (("partitions", self.partitions), ("reservations", self.reservations)):
            if stray := roles.keys() & (Site.model_fields.keys() - {"name", "scratch"}):
                raise ValueError(f"Move {', '.join(sorted(stray))} above the line [{table}].")
        if self.reservations and self.scheduler == "pbs":
            raise ValueError("In PBS a reservation is a queue. Name it under [partitions] instead.")
        if unknown := self.reservations.keys() - self.partitions.keys():
            raise ValueError(
                f"[reservations] has {min(unknown)}, which is no role in [partitions]. Give the "
                'role a partition there, and its reservation here, as in cpu = "class".'
            )
        return self

    def partition(self, role_or_name: str) -> str:
        """This site's name for a role such as "gpu". A partition's own name passes through."""
        return self.partitions.get(role_or_name, role_or_name)

    def partition_for(self, job: Job) -> str | None:
        """Where a job goes. None leaves the choice to the scheduler."""
        if job.partition:
            return self.partition(job.partition)
        return self.partitions.get("gpu" if job.wants_gpu else "cpu")

    def reservation_for(self, partition: str | None, wants_gpu: bool) -> str | None:
        """The reservation of a job's role. Where roles share a partition, GPUs decide."""
        usual = "gpu" if wants_gpu else "cpu"
        roles = [role for role in self.partitions if self.partitions[role] == partition]
        if not partition or usual in roles:
            return self.reservations.get(usual)
        return next((self.reservations[role] for role in roles if role in self.reservations), None)

    @property
    def is_practice(self) -> bool:
        """Whether this is one of the practice cluster's two sites."""
        return self.name in PRACTICE_SITES

    @property
    def needs_set_up(self) -> bool:
        """Whether a plain terminal on the site lacks something that the course's jobs need."""
        extras = self.prelude or self.reservations or self.account or self.qos
        return bool(extras or (self.host and self.path))

    @property
    def gpu_flag(self) -> str:
        """How srun and sbatch are asked for one GPU on this site."""
        count = f"{self.gpu_type}:1" if self.gpu_type else "1"
        return {
            "gres": f"--gres=gpu:{count}",
            "gpus-per-node": f"--gpus-per-node={count}",
            "shard": "--gres=shard:1",
        }[self.gpu_request]

    @property
    def gpu_warning(self) -> str:
        """A label for a list of the site's GPUs, since sinfo shows simulated ones as real."""
        is_simulated = self.is_practice if self.simulated_gpus is None else self.simulated_gpus
        return SIMULATED if is_simulated else ""

    @property
    def prelude(self) -> tuple[str, ...]:
        """The lines of bash after which `python` is the course's, and plain srun starts its MPI."""
        lines = self.setup
        # Slurm's own default is no MPI at all, and then each rank is 0 of 1.
        if mpi := re.match(r"srun .*--mpi[= ](\w+)", self.mpi_launcher or ""):
            lines = (f"export SLURM_MPI_TYPE={mpi[1]}", *lines)
        if self.environment is None:
            return lines
        return (*lines, f'export PATH={in_bash(f"{self.environment}/bin")[:-1]}:$PATH"')

    def for_user(self, user: str) -> "Site":
        """A copy of the site with one student's name in place of each {user}."""
        if not re.fullmatch(r"\w[\w.@-]*", user):
            raise BadInput(f"{user!r} is not a user name. Give yours: labkit login --user NAME")
        return Site.model_validate_json(self.model_dump_json().replace("{user}", user))


def in_bash(path: str) -> str:
    """Quote a path as one word of bash. A leading ~/ still means the home folder."""
    escaped = re.sub(r'([$`"\\])', r"\\\1", path.removeprefix("~/"))
    return f'"$HOME/{escaped}"' if path.startswith("~/") else f'"{escaped}"'


def site_file(site: str | Path | None = None) -> Path:
    """The file of a site, given its name or its path."""
    choice = chosen_site(site)
    stored = sites_folder() / f"{choice}.toml"
    if stored.is_file():
        return stored
    if choice in PRACTICE_SITES:
        raise SiteUnreachable(f"The site {choice} is not running. {START_PRACTICE}")
    if (file := Path(choice).expanduser()).is_file():
        return file
    known = sorted({*PRACTICE_SITES, *(file.stem for file in sites_folder().glob("*.toml"))})
    raise BadInput(
        f"There is no site or site file called {choice!r}.{nearest(choice, known)} "
        f"Choose one of {', '.join(known)}, or give the path of a site file."
    )


def load_site(site: str | Path | None = None) -> Site:
    """Read a site, given its name or its file. With neither, read the user's default site."""
    file = site_file(site)
    found = read_toml(file, Site, "site file", name=file.stem)
    if found.templates:
        folder = file.resolve().parent / Path(found.templates).expanduser()
        if not folder.is_dir():
            raise BadInput(f"{file} has templates = {found.templates!r}, and that is no folder.")
        found = found.model_copy(update={"templates": str(folder)})
    if os.environ.get(ON_THE_SITE) and found.host:
        found = found.model_copy(update={"host": None, "work_folder": None})
    return found
