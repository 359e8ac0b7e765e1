"""A site on this machine: the practice cluster, or a login node that you are logged in to."""

from collections.abc import Sequence
from pathlib import Path

from labkit.connection.copying import arriving_in, copy_files
from labkit.connection.shell import (
    Meanwhile,
    Reply,
    bash_script,
    run_program,
    tethered,
    watch_program,
)
from labkit.model.site import Site


class LocalConnection:
    """Runs commands in a bash on this machine. `Connection` says what each method is for."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def work_folder(self) -> str:
        """The current folder, as for sbatch itself, unless the site file names another."""
        if self.site.work_folder is None:
            return str(Path.cwd())
        return str(Path.home() / Path(self.site.work_folder).expanduser())

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        script = bash_script(self.site, folder or self.work_folder(), commands)
        return run_program(["bash", "-s"], script, timeout)

    def watch(self, commands: str, folder: str, meanwhile: Meanwhile) -> Reply:
        script = tethered(bash_script(self.site, folder, commands))
        return watch_program(["bash", "-s"], script, meanwhile)

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        _copy(here, names, Path(there))

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        _copy(Path(there), names, here)


def _copy(source: Path, names: Sequence[str], target: Path) -> None:
    if names and source.resolve() != target.resolve():
        with arriving_in(target) as draft:
            copy_files(source, names, draft)
