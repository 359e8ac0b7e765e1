"""Run apt-get as an ordinary user, with package lists of our own, and never wait for it for ever.

The system's lists may be out of date, and only root can update them.
"""

import getpass
import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from labkit.errors import PracticeError
from labkit.model.units import MIB

SECONDS_WITHOUT_PROGRESS = 180
NEARLY_FULL = 5 * MIB

# Switch off the system's apt hooks, which write to folders that belong to root.
_SETTINGS = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Acquire::Retries "2";
Debug::NoLocking "true";
"""


def prepare(work: Path) -> None:
    """Make a folder for apt's files, with the system's sources less those of Ubuntu Pro.

    Its packages would be preferred, and only root may read the password for them.
    """
    (work / "lists/partial").mkdir(parents=True)
    (work / "sources").mkdir()
    (work / "apt.conf").write_text(_SETTINGS, encoding="utf-8")
    said = subprocess.getoutput("apt-config shell folder Dir::Etc::SourceParts/d")
    for folder in re.findall("'(.+)'", said):
        for file in Path(folder).glob("*"):
            if not file.name.startswith("ubuntu-esm-"):
                (work / "sources" / file.name).symlink_to(file)


def run(
    work: Path, *arguments: str, on_line: Callable[[str], None] = lambda line: None
) -> tuple[bool, str]:
    """Run apt-get in `work`. Return whether it succeeded, and what it printed."""
    settings = {
        "Dir::State::Lists": work / "lists",
        "Dir::Etc::SourceParts": work / "sources",
        "Dir::Cache": work,
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "APT::Sandbox::User": getpass.getuser(),
    }
    options = [f"--option={key}={value}" for key, value in settings.items()]
    with subprocess.Popen(
        ["apt-get", "--config-file", str(work / "apt.conf"), *options, *arguments],
        cwd=work,
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as apt:
        watchdog = _Watchdog(apt, work)
        log = ""
        for line in apt.stdout or ():
            log += line
            on_line(line)
    if apt.returncode and (watchdog.saw_a_full_disk or re.search("No space left|quota exc", log)):
        raise disk_is_full(work)
    stalled = f"E: Nothing arrived for {SECONDS_WITHOUT_PROGRESS} seconds.\n"
    if watchdog.saw_a_stall:
        raise download_failed(stalled)
    return apt.returncode == 0, log


class _Watchdog:
    """Ends apt-get if its files stop growing. On a full disk, it can wait for good."""

    def __init__(self, apt: "subprocess.Popen[str]", work: Path) -> None:
        self.saw_a_full_disk = self.saw_a_stall = False
        threading.Thread(target=self._watch, args=(apt, work), daemon=True).start()

    def _watch(self, apt: "subprocess.Popen[str]", work: Path) -> None:
        size, since = -1, time.monotonic()
        while not (self.saw_a_full_disk or self.saw_a_stall):
            with suppress(subprocess.TimeoutExpired):
                apt.wait(0.5)
                return
            with suppress(OSError):  # apt renames its files as they arrive
                if (now := sum(file.lstat().st_size for file in work.rglob("*"))) != size:
                    size, since = now, time.monotonic()
                self.saw_a_full_disk = shutil.disk_usage(work).free < NEARLY_FULL
            self.saw_a_stall = time.monotonic() - since > SECONDS_WITHOUT_PROGRESS
        with suppress(psutil.Error):
            for process in [*psutil.Process(apt.pid).children(), psutil.Process(apt.pid)]:
                process.kill()


def disk_is_full(folder: Path) -> PracticeError:
    """The error for a disk, or a quota, that has too little room."""
    return PracticeError(
        f"The disk of {folder.parent} has too little room. Downloading Slurm needs about 400 MB. "
        "Free some space, or set LABKIT_HOME to a folder on another disk. "
        "Then run again: labkit cluster up"
    )


def download_failed(log: str) -> PracticeError:
    """The error for any other failure, with apt's own words."""
    complaints = [line for line in log.splitlines() if line.startswith(("E:", "W:"))]
    words = "\n".join(complaints[:8] or log.splitlines()[-8:])
    return PracticeError(
        f"Could not download Slurm. apt-get said:\n{words}\n"
        "Check your network, and on Ubuntu that the 'universe' source is switched on. "
        "Then run again: labkit cluster up"
    )
