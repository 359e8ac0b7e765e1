"""Download the distribution's packages for Slurm and the rest, and unpack them.

Nothing is installed, so this does not need root.
"""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from labkit.errors import PracticeError

PACKAGES = (
    "slurmctld",
    "slurmd",
    "slurmdbd",
    "slurm-client",
    "slurm-wlm-basic-plugins",
    "slurm-wlm-mysql-plugin",
    "munge",
    "libnss-wrapper",
    "mariadb-server-core",
    "openssh-server",
    "patchelf",
    "environment-modules",
)

# Switch off the system's apt hooks, which write to folders that belong to root.
_APT_SETTINGS = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Acquire::Retries "2";
Debug::NoLocking "true";
"""


def has_apt() -> bool:
    """Return whether this machine has the programs that download and unpack Debian packages."""
    return bool(shutil.which("apt-get") and shutil.which("dpkg-deb"))


def fetch(destination: Path, say: Callable[[str], None]) -> None:
    """Download the packages that this machine lacks, and unpack them into `destination`.

    That folder appears only when it is complete, so an interrupted download is started again.
    """
    work = destination.with_name("download")
    shutil.rmtree(work, ignore_errors=True)
    (work / "lists" / "partial").mkdir(parents=True)
    (work / "unpacked").mkdir()
    (work / "apt.conf").write_text(_APT_SETTINGS, encoding="utf-8")

    say("Looking up your distribution's packages (needed once, and not installed) ...")
    _download(work, _missing_packages(work), say)
    say("Unpacking ...")
    for package in work.glob("*.deb"):
        _run("dpkg-deb", "--extract", package, work / "unpacked")
    _point_slurmstepd_at_its_libraries(work / "unpacked")
    shutil.rmtree(destination, ignore_errors=True)
    (work / "unpacked").rename(destination)
    shutil.rmtree(work)


def _point_slurmstepd_at_its_libraries(unpacked: Path) -> None:
    """Record the folders of the unpacked libraries inside the slurmstepd program.

    Slurm 24.11's slurmstepd restarts itself in a job's environment, without our LD_LIBRARY_PATH.
    """
    patchelf = shutil.which("patchelf", path=f"{unpacked}/usr/bin:{os.defpath}") or "patchelf"
    folders = [*unpacked.glob("usr/lib/*-linux-*"), *unpacked.glob("usr/lib/*-linux-*/slurm-wlm")]
    for program in unpacked.glob("usr/sbin/slurmstepd*"):
        paths = [f"$ORIGIN/{os.path.relpath(folder, program.parent)}" for folder in folders]
        paths += map(str, Path("/usr/lib").glob("*-linux-*/slurm-wlm"))
        _run(patchelf, "--force-rpath", "--set-rpath", ":".join(paths), program)


def _run(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise PracticeError(
            f"Could not unpack Slurm:\n{result.stderr}Is the disk full? "
            "Free some space, then run again: labkit cluster up"
        )


def _apt(work: Path, *arguments: str) -> subprocess.Popen[str]:
    """Start apt-get with package lists of our own.

    The system's lists may be out of date, and only root can update them.
    """
    settings = {
        "Dir::State::Lists": work / "lists",
        "Dir::Cache": work,
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "APT::Sandbox::User": getpass.getuser(),
    }
    options = [f"--option={key}={value}" for key, value in settings.items()]
    return subprocess.Popen(
        ["apt-get", "--config-file", str(work / "apt.conf"), *options, *arguments],
        cwd=work,
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def _missing_packages(work: Path) -> list[str]:
    """Return each package that apt would install, dependencies included, as NAME=VERSION."""
    # Ignore a failed update: one broken third-party source fails it, but our lists still arrive.
    update_log, _ = _apt(work, "update").communicate()
    simulation = _apt(work, "install", "--simulate", "--no-install-recommends", *PACKAGES)
    plan, _ = simulation.communicate()
    if simulation.returncode:
        raise _download_failed(update_log + plan)
    return [f"{name}={v}" for name, v in re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan)]


def _download(work: Path, packages: list[str], say: Callable[[str], None]) -> None:
    if not packages:
        return
    log = ""
    with _apt(work, "download", *packages) as download:
        for line in download.stdout or ():
            log += line
            # Get:3 ADDRESS SUITE ARCHITECTURE NAME ARCHITECTURE VERSION [SIZE]
            if got := re.match(r"Get:(\d+) .* (\S+) \S+ \S+ \[(.+)\]", line):
                say(f"Downloading {got[1]} of {len(packages)}: {got[2]} ({got[3]})")
    if download.returncode:
        raise _download_failed(log)


def _download_failed(log: str) -> PracticeError:
    complaints = [line for line in log.splitlines() if line.startswith(("E:", "W:"))]
    words = "\n".join(complaints[:8] or log.splitlines()[-8:])
    return PracticeError(
        f"Could not download Slurm. apt-get said:\n{words}\n"
        "Check your network, and on Ubuntu that the 'universe' source is switched on. "
        "The packages exist from Debian 12 and Ubuntu 24.04 on. Then run again: labkit cluster up"
    )
