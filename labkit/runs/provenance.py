"""What made a notebook's results: the versions, the site and the seed."""

import json
import platform
import shlex
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

from labkit.cluster import Cluster
from labkit.jobs.terminal_set_up import saving_command
from labkit.model.seeds import seed_for

MADE_WITH_MIME_TYPE = "application/vnd.labkit.made-with+json"
PACKAGES = ("labkit", "numpy", "numba", "mpi4py", "papermill", "torch")

# The site's Python may be another one, and need not have labkit.
_ASK_PYTHON = """import importlib.metadata as m, json, platform, sys
found = {name: d.version for name in sys.argv[1:] for d in m.distributions(name=name)}
print(json.dumps({"python": platform.python_version(), **found}))"""


def versions_here() -> dict[str, str]:
    """The versions of Python and of the course's main packages on this computer."""
    found = {name: each.version for name in PACKAGES for each in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


@dataclass(frozen=True, repr=False)
class MadeWith:
    """The site, seed and versions behind a notebook's results. It is saved with its outputs."""

    site: str
    way: str  # how the site is reached, in words
    scheduler: str | None
    seed: int
    here: dict[str, str]
    on_the_site: dict[str, str] | None  # None if its Python does not run
    version: int

    def __repr__(self) -> str:
        lines = [self.way, f"Your seed: {self.seed}", f"Here: {_listed(self.here)}"]
        python = _listed(self.on_the_site) if self.on_the_site else "no Python"
        python = "the same Python and packages" if self.on_the_site == self.here else python
        return "\n".join([*lines, f"On the site: {self.scheduler or 'no scheduler'}, {python}"])

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {"text/plain": repr(self), MADE_WITH_MIME_TYPE: asdict(self)}


def made_with(cluster: Cluster, student: str) -> MadeWith:
    """A record of what made a notebook's results. Show it, and it is saved in the notebook.

    Every lesson starts with this, so it also puts the file for terminals in the work folder.
    """
    found = site_and_versions(cluster, first=saving_command(cluster.site))
    return MadeWith(way=repr(cluster), seed=seed_for(student), here=versions_here(), **found)


def site_and_versions(cluster: Cluster, first: str = "") -> dict[str, Any]:
    """Ask the site for the versions of its scheduler and of its Python packages."""
    python = shlex.join(["python", "-c", _ASK_PYTHON, *PACKAGES])
    scheduler = f"{cluster.scheduler.version_command} | head -n 1"
    said = cluster.shell(f'{first}echo "$({scheduler})"; echo "$({python})"').stdout
    name, versions = ["", "", *said.splitlines()][-2:]  # a set-up line may print, or fail
    return {
        "version": 1,  # of this record, which stays in saved notebooks
        "site": cluster.site.name,
        "scheduler": name or None,
        "on_the_site": json.loads(versions) if versions.startswith("{") else None,
    }


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
