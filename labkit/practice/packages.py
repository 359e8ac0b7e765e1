"""Download the distribution's packages for Slurm and the rest, and unpack them.

Nothing is installed, so this does not need root.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from labkit.errors import PracticeError
from labkit.model.site_choice import OTHER_WAYS
from labkit.model.units import MIB
from labkit.practice import apt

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
    "openssh-client",
    "patchelf",
    "environment-modules",
)

OLDEST_SLURM = (22, 5)  # the first with GPU shards
LEAST_ROOM = 150 * MIB  # with less, even a machine that lacks few of the packages would run out
APPARMOR_PROFILES = Path("/etc/apparmor.d")


def has_apt() -> bool:
    """Return whether this machine has the programs that download and unpack Debian packages."""
    return bool(shutil.which("apt-get") and shutil.which("dpkg-deb"))


def installed_mariadb_is_confined() -> bool:
    """Return whether AppArmor keeps the system's MariaDB to the system's own data folder."""
    profiles = (file for file in APPARMOR_PROFILES.glob("*mariadbd") if os.access(file, os.R_OK))
    return any(re.search(rb"(?m)^[^#\n]*\{", file.read_bytes()) for file in profiles)


def fetch(destination: Path, say: Callable[[str], None]) -> None:
    """Download the packages that this machine lacks, and unpack them into `destination`.

    That folder appears only when it is complete, so an interrupted download is started again.
    """
    work = destination.with_name("download")
    shutil.rmtree(work, ignore_errors=True)
    try:
        (work / "unpacked").mkdir(parents=True)
        if shutil.disk_usage(work).free < LEAST_ROOM:
            raise apt.disk_is_full(work)
        apt.prepare(work)
        say("Looking up your distribution's packages (needed once, and not installed) ...")
        _download(work, _missing_packages(work), say)
        say("Unpacking ...")
        for package in work.glob("*.deb"):
            _run("dpkg-deb", "--extract", package, work / "unpacked")
        _point_slurmstepd_at_its_libraries(work / "unpacked")
        shutil.rmtree(destination, ignore_errors=True)
        (work / "unpacked").rename(destination)
    finally:
        shutil.rmtree(work, ignore_errors=True)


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


def _missing_packages(work: Path) -> list[str]:
    """Return each package that apt would install, dependencies included, as NAME=VERSION."""
    # Ignore a failed update: one broken third-party source fails it, but our lists still arrive.
    _, update_log = apt.run(work, "update")
    is_planned, plan = apt.run(work, "install", "--simulate", "--no-install-recommends", *PACKAGES)
    if not is_planned:
        raise apt.download_failed(update_log + plan)
    versions = dict(re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan))
    slurm = tuple(map(int, re.findall("[0-9]+", versions.get("slurmctld", ""))[:2]))
    if slurm and slurm < OLDEST_SLURM:
        raise PracticeError(
            f"Your distribution has Slurm {versions['slurmctld']}, and the practice cluster needs "
            f"22.05 or newer, as in Debian 12 and Ubuntu 24.04.\n{OTHER_WAYS}"
        )
    own_mariadb = installed_mariadb_is_confined() and "mariadb-server-core" not in versions
    return [*map("=".join, versions.items()), *["mariadb-server-core"] * own_mariadb]


def _download(work: Path, packages: list[str], say: Callable[[str], None]) -> None:
    def report(line: str) -> None:
        # Get:3 ADDRESS SUITE ARCHITECTURE NAME ARCHITECTURE VERSION [SIZE]
        if got := re.match(r"Get:(\d+) .* (\S+) \S+ \S+ \[(.+)\]", line):
            say(f"Downloading {got[1]} of {len(packages)}: {got[2]} ({got[3]})")

    if packages:
        has_all, log = apt.run(work, "download", *packages, on_line=report)
        if not has_all:
            raise apt.download_failed(log)
