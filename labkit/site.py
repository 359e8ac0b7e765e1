"""A site: where jobs run and how to reach it. Each is one small TOML file."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from labkit.errors import BadInput, SiteUnreachable
from labkit.folders import sites_folder
from labkit.job import Job
from labkit.toml_files import read_toml

PRACTICE_SITES = ("practice", "practice-ssh")
START_PRACTICE = "Start the practice cluster with: labkit cluster up"

# One word that cannot be mistaken for an option.
Word = Annotated[str, Field(pattern=r"^\w[\w.@:+-]*$")]


class Site(BaseModel):
    """The keys of a site file. docs/sites.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1]
    name: str
    scheduler: Literal["slurm"] = "slurm"
    host: Word | None = None
    ssh_config: str | None = None
    ssh_program: str = "ssh"
    work_folder: str | None = None
    path: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    partitions: dict[str, Word] = {}
    poll_seconds: float = Field(default=5, ge=0.1, le=600)
    when_down: str = "Check your network or VPN, and the site's status page."

    def partition(self, role_or_name: str) -> str:
        """This site's name for a role such as "gpu". A partition's own name passes through."""
        return self.partitions.get(role_or_name, role_or_name)

    def partition_for(self, job: Job) -> str | None:
        """Where a job goes. None leaves the choice to the scheduler."""
        if job.partition:
            return self.partition(job.partition)
        return self.partitions.get("gpu" if job.wants_gpu else "cpu")


def chosen_site(site: str | Path | None = None) -> str:
    """The name or file that the user means: the argument, then LABKIT_SITE, then `practice`."""
    return str(site or os.environ.get("LABKIT_SITE") or PRACTICE_SITES[0])


def load_site(site: str | Path | None = None) -> Site:
    """Read a site, given its name or the path of its file."""
    choice = chosen_site(site)
    stored = sites_folder() / f"{choice}.toml"
    if stored.is_file():
        return _read(stored)
    if choice in PRACTICE_SITES:
        raise SiteUnreachable(f"The site {choice} is not running. {START_PRACTICE}")
    if (file := Path(choice).expanduser()).is_file():
        return _read(file)
    known = sorted({*PRACTICE_SITES, *(file.stem for file in sites_folder().glob("*.toml"))})
    raise BadInput(
        f"There is no site or site file called {choice!r}. "
        f"Choose one of {', '.join(known)}, or give the path of a site file."
    )


def _read(file: Path) -> Site:
    return read_toml(file, Site, "site file", name=file.stem)
