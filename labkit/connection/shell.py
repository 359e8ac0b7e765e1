"""What both connections share: commands reach a site as a bash script on standard input.

That way nothing passes through the quoting rules of the user's login shell.
"""

import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from labkit.errors import SiteUnreachable
from labkit.site import Site

# Variables that change what Slurm's commands print or act on, that leak in from a surrounding
# job, or that belong to the notebook. SLURM_CONF and SLURM_CLUSTERS stay: they find the cluster.
_CLEAN_UP = """\
for name in ${!SLURM_@} ${!SQUEUE_@} ${!SACCT_@} ${!SINFO_@} ${!SCANCEL_@}; do
    case $name in SLURM_CONF*|SLURM_CLUSTERS|SLURM_JWT) ;; *) unset "$name" ;; esac
done
unset MPLBACKEND NUMBA_ENABLE_CUDASIM FORCE_COLOR CLICOLOR_FORCE CDPATH
export SLURM_BITSTR_LEN=0 USER="${USER:-$(id -un)}"
"""


@dataclass(frozen=True)
class Reply:
    exit_code: int
    stdout: str
    stderr: str


class Connection(Protocol):
    def work_folder(self) -> str:
        """Where jobs run, as a path that the site understands."""

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        """Run lines of bash in `folder`, or else in the work folder."""

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        """Copy files or folders from `here` to the same names in the site's folder `there`."""

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        """The opposite of `send`."""


def bash_script(site: Site, folder: str, commands: str) -> str:
    path = "".join(f"{shlex.quote(entry)}:" for entry in site.path)
    return (
        f'{_CLEAN_UP}export PATH={path}"$PATH"\n'
        f"mkdir -p -- {shlex.quote(folder)} && cd -- {shlex.quote(folder)} || exit 1\n"
        # Without the redirection, srun would swallow the rest of this script.
        f"(eval {shlex.quote(commands)}) </dev/null\n"
    )


def run_program(command: Sequence[str], script: str, timeout: float | None = None) -> Reply:
    """Feed `script` to a program. A timeout or Ctrl-C ends the program and all that it began."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(script, timeout)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            if isinstance(error, subprocess.TimeoutExpired):
                raise SiteUnreachable(
                    f"The site gave no answer in {timeout:g} seconds. Try again in a moment."
                ) from None
            raise
    return Reply(process.returncode, stdout, stderr)
