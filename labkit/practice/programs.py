"""Find Slurm, munge, MariaDB and sshd: unpacked by labkit, or installed on this machine."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from labkit.errors import BadInput, PracticeError
from labkit.model.site_choice import OTHER_WAYS, named_site
from labkit.practice import packages
from labkit.practice.state import practice_folder

SLURM_CLIENTS = (
    *("sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol"),
    *("sdiag", "sinfo", "sprio", "squeue", "srun", "sshare", "sstat"),
)
SSH_CLIENTS = ("ssh", "scp", "sftp", "ssh-keygen", "ssh-keyscan")
DAEMONS = ("munged", "mariadbd", "slurmdbd", "slurmctld", "slurmd", "slurmstepd", "sshd")
LIBRARIES = ("libnss_wrapper.so", "accounting_storage_mysql.so")
FOR_MODULES = ("tclsh8.6", "modulecmd.tcl")  # only lesson 09 needs these

# A file of this name marks a folder of labkit's wrappers, so that `installed` skips it.
WRAPPERS_MARK = ".labkit-wrappers"

_LIBRARY_FOLDERS = (
    *("lib/*-linux-*", "usr/lib/*-linux-*", "usr/lib/*-linux-*/slurm-wlm"),
    *("usr/lib64", "usr/lib64/slurm", "usr/lib", "usr/lib/slurm", "usr/local/lib/slurm"),
)
_SITE_CONFIGS = (
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/run/slurm/conf/slurm.conf",
)


def unpacked_folder() -> Path:
    """Return the folder into which labkit unpacks the packages that it downloads."""
    return practice_folder() / "programs"


def library_folders(root: Path) -> list[Path]:
    """Return the folders under `root` that may hold shared libraries or Slurm's plugins."""
    return [folder for pattern in _LIBRARY_FOLDERS for folder in sorted(root.glob(pattern))]


def installed(name: str, *extra_folders: str) -> Path | None:
    """Find a program on the user's PATH, ignoring the practice cluster's own wrappers."""
    folders = [f for f in os.get_exec_path() if not os.path.exists(Path(f, WRAPPERS_MARK))]  # noqa: PTH110
    found = shutil.which(name, path=os.pathsep.join([*folders, *extra_folders]))
    return Path(found) if found else None


def find(name: str, unpacked: Path) -> Path | None:
    """Find a program or library. Unpacked ones come first, because their versions match."""
    if name.endswith((".so", ".tcl")):
        folders = [*library_folders(unpacked), *library_folders(Path("/"))]
        return next((folder / name for folder in folders if (folder / name).exists()), None)
    for folder in ("usr/bin", "usr/sbin"):
        for file in (name, f"{name}-wlm"):  # Debian's name for some of Slurm's daemons
            if (unpacked / folder / file).exists():
                return unpacked / folder / file
    if name == "mariadbd" and packages.installed_mariadb_is_confined():
        return None
    return installed(name, "/usr/sbin", "/usr/local/sbin", "/usr/libexec")


def missing() -> list[str]:
    """Return the names of the required programs and libraries that cannot be found."""
    needed = (*DAEMONS, *SLURM_CLIENTS, *SSH_CLIENTS, *LIBRARIES)
    return [name for name in needed if not find(name, unpacked_folder())]


def has_modules() -> bool:
    """Return whether the programs behind the `module` command can be found."""
    return all(find(name, unpacked_folder()) for name in FOR_MODULES)


def provide(say: Callable[[str], None], in_use: bool = False) -> None:
    """Make sure that every program is there, and download the packages if one is missing.

    If the cluster is `in_use`, its programs are not replaced merely to add `module`.
    """
    if missing() and packages.has_apt():
        packages.fetch(unpacked_folder(), say)
    elif not (has_modules() or in_use) and packages.has_apt():
        try:
            packages.fetch(unpacked_folder(), say)
        except PracticeError:
            say("Could not download the `module` command. Only lesson 09 needs it.")
    if lacking := missing():
        raise PracticeError(
            f"The practice cluster needs programs that this machine lacks: {', '.join(lacking)}.\n"
            "labkit can fetch them only with apt (Debian, Ubuntu). Install your distribution's "
            "packages for Slurm (with slurmctld, slurmd and slurmdbd), munge, the MariaDB server, "
            "the OpenSSH server and nss_wrapper, then run again: labkit cluster up\n"
            f"{OTHER_WAYS}"
        )


def real_site_sbatch() -> Path | None:
    """Return the path of a real cluster's sbatch, or None if this machine belongs to none."""
    sbatch = installed("sbatch")
    if sbatch is None:
        return None
    # The distribution's Slurm with no configuration is only a set of programs. A site has a
    # configuration, or a build of its own that knows where its configuration is.
    own_build = sbatch.parent.resolve() != Path("/usr/bin")
    configured = "SLURM_CONF" in os.environ or any(Path(file).exists() for file in _SITE_CONFIGS)
    return sbatch if own_build or configured else None


def refuse_to_guess_on_a_cluster(site: str | Path | None) -> None:
    """Raise if no site is named on a real cluster, where the practice one is seldom meant."""
    if not named_site(site) and (sbatch := real_site_sbatch()):
        raise BadInput(
            f"This machine belongs to a real cluster ({sbatch}). Name its site file with --site, "
            "or draft one with `labkit site init`. For a practice cluster here: --site practice"
        )


def dynamic_loader() -> str:
    """Return the path of ld.so, the system's program loader, from this process's memory map."""
    maps = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    # The path is the sixth field. After an upgrade of libc, "(deleted)" follows it.
    return next(line.split()[5] for line in maps if "/ld-" in line or "/ld64." in line)
