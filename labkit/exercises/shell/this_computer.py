"""What this computer offers for running a script: a way to confine it, and real programs."""

import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.exercises.exercise import CannotJudge
from labkit.practice import programs

SYSTEM_PATH = "/usr/bin:/bin"
_CONFINE = str(Path(__file__).with_name("confine.py"))
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/etc/alternatives", "/etc/group"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd"),
)
_BUBBLEWRAP = ("--unshare-user", "--die-with-parent", "--dev", "/dev")
_NOBODY = 65534
_FETCHED = ("ssh", "scp", "tclsh")
_STILL_MARKED = "Hand your answer in as it is: the grader will run it."


def landlock_version() -> int:
    """The version of Landlock that this kernel offers, or 0 for none."""
    from labkit.exercises.shell import confine  # it can be imported only on Linux

    return confine.landlock_version()


def allows_signals() -> bool:
    """Whether confined programs can signal each other, as the parts of rsync must."""
    return landlock_version() >= 6


@functools.cache
def _bubblewrap() -> str | None:
    """The path of bubblewrap, if it is installed and this computer lets it work."""
    path = shutil.which("bwrap")
    trial = [path or "", *_BUBBLEWRAP, "--ro-bind", "/", "/", "true"]
    return path if path and subprocess.run(trial, capture_output=True).returncode == 0 else None


def _is_throwaway() -> bool:
    return os.environ.get("LABKIT_THROWAWAY_COMPUTER") == "1"


@contextmanager
def ready_to_run() -> Iterator[None]:
    """Refuse a system where no script can be confined, and leave root where files cannot be.

    In the second case the checker itself acts as the user nobody for a while, because a
    container's root may not look into another user's processes.
    """
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise CannotJudge(f"labkit can run a script safely only on 64-bit Linux. {_STILL_MARKED}")
    if os.geteuid() or not _is_throwaway() or landlock_version() or _bubblewrap():
        yield
        return
    os.setegid(_NOBODY)
    os.seteuid(_NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


def confined(command: list[str], writable: list[str], readable: list[str]) -> list[str]:
    """A command line that runs `command` with only these files, the system's and Python's."""
    readable = [*_SYSTEM, sys.prefix, sys.base_prefix, str(programs.unpacked_folder()), *readable]
    launcher = [sys.executable, "-I", "-S", _CONFINE]
    if landlock_version():
        return [*launcher, *writable, *_DEVICES, "--", *readable, "--", *command]
    filtered = [*launcher, "--", "--", *command]
    if bubblewrap := _bubblewrap():
        mounts = [word for path in (*readable, _CONFINE) for word in ("--ro-bind-try", path, path)]
        mounts += [word for path in writable for word in ("--bind", path, path)]
        return [bubblewrap, *_BUBBLEWRAP, *mounts, *filtered]
    if _is_throwaway():
        return filtered
    raise CannotJudge(
        "labkit cannot run a script safely here: this Linux has no Landlock, and bubblewrap is "
        f"missing or forbidden. Install bubblewrap if you can. {_STILL_MARKED}"
    )


def real_program(*names: str) -> list[str]:
    """The words that run a real program: the system's, or one that the practice cluster fetched."""
    for name in names:
        if path := shutil.which(name, path=f"{SYSTEM_PATH}:/usr/local/bin:{sys.prefix}/bin"):
            return [path]
    unpacked = programs.unpacked_folder()
    for name in names:
        if os.access(file := unpacked / "usr/bin" / name, os.X_OK):
            libraries = os.pathsep.join(map(str, programs.library_folders(unpacked)))
            tcl = [f"TCL_LIBRARY={f.parent}" for f in unpacked.glob("usr/share/tcltk/*/init.tcl")]
            return ["env", f"LD_LIBRARY_PATH={libraries}", *tcl, str(file)]
    fetched = " Starting the practice cluster once also brings it." if names[0] in _FETCHED else ""
    raise CannotJudge(
        f"The check needs `{names[0]}`, which this computer lacks. Install it.{fetched}"
    )
