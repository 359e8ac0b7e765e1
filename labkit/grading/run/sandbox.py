"""The command that starts an answer's process under bubblewrap, and the limits on it."""

import os
import shutil
import site
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from labkit.errors import LabkitError
from labkit.files.folders import PACKAGE
from labkit.model import units

MOST_PROCESSES = 64
MOST_THREADS = 512  # a backstop, which keeps a fork bomb small enough to be noticed and ended
LARGEST_FILE = 16 * units.MIB
SCRATCH_BYTES = 64 * units.MIB
WAITING_FACTOR = 3  # the time limit counts CPU time, so that a busy machine costs no marks

NO_SANDBOX = (
    "To run students' code unprotected, with your files and your network, add --no-sandbox\n"
    "(make grade ARGS=--no-sandbox). Do that only in a container or an account that holds nothing."
)
MISSING = f"""\
Grading runs students' code in a sandbox, bubblewrap, and that is not installed. Get it with:
  sudo apt install bubblewrap               (Fedora and its like: sudo dnf install bubblewrap)
  conda install -c conda-forge bubblewrap   (needs no root)
{NO_SANDBOX}"""
NOT_ALLOWED = f"""\
bubblewrap cannot make a sandbox here. It must be version 0.8 or newer (bwrap --version), and be
allowed to make user namespaces. Docker forbids them, and Ubuntu 24.04 needs an AppArmor profile:
docs/grading.md has the steps.
{NO_SANDBOX}"""

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_PYTHON = Path(sys.executable).parent.resolve() / Path(sys.executable).name  # may be a link


@dataclass(frozen=True)
class Sandbox:
    bwrap: str | None  # None for --no-sandbox
    hidden: tuple[Path, ...]
    seconds: int
    memory: int
    threads_in_use: int
    leaves_root: bool = False  # root's answers run as a user with no rights, where they can

    def command(self) -> list[str]:
        python = [str(_PYTHON), "-P", "-m", "labkit.grading.run.inside_sandbox"]
        if self.bwrap is None:
            return python
        rights = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        scratch = ["--perms", "1777", "--size", str(SCRATCH_BYTES), "--tmpfs"]
        return [
            self.bwrap,
            *("--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
            *("--die-with-parent", "--cap-drop", "ALL"),
            *(rights if self.leaves_root else ["--unshare-user", "--disable-userns"]),
            *("--proc", "/proc", "--dev", "/dev", *scratch, "/tmp", *scratch, "/dev/shm"),
            *_mounts(self.hidden),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"),
            *python,
        ]

    def environment(self, folder: str) -> dict[str, str]:
        """None of the instructor's variables, which may hold tokens."""
        one_thread = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
        return {
            **dict.fromkeys(("HOME", "TMPDIR"), "/tmp" if self.bwrap else folder),
            # Each thread reserves memory, so a large machine's threads would use up the limit.
            **dict.fromkeys((*one_thread, "MALLOC_ARENA_MAX"), "1"),
            "NUMBA_NUM_THREADS": "2",
            "NUMBA_ENABLE_CUDASIM": "1",
            "LABKIT_SITE": "site.toml",
            "USER": "student",
            "MPLBACKEND": "agg",
            "PATH": "/usr/bin:/bin",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, [PACKAGE.parent, *_package_folders()])),
            "PYTHONUTF8": "1",
        }

    def limits(self) -> dict[str, tuple[int, int]]:
        sizes = {
            "RLIMIT_AS": self.memory,
            "RLIMIT_NPROC": self.threads_in_use + MOST_THREADS,
            "RLIMIT_FSIZE": LARGEST_FILE,
            "RLIMIT_NOFILE": 128,
            "RLIMIT_CORE": 0,
        }
        cpu = {"RLIMIT_CPU": (self.seconds, self.seconds + 1)}
        return cpu | {name: (size, size) for name, size in sizes.items()}


def find_bwrap() -> str:
    if found := shutil.which("bwrap") or shutil.which("bwrap", path=Path(sys.prefix, "bin")):
        return found
    raise LabkitError(MISSING)


def threads_in_use() -> int:
    """Before Linux 5.14, and outside a sandbox, the user's other programs count against a limit."""
    if os.getuid() == 0:
        return 0
    everyone = (process.info for process in psutil.process_iter(["uids", "num_threads"]))
    return sum(p["num_threads"] or 0 for p in everyone if p["uids"] and p["uids"][0] == os.getuid())


def _package_folders() -> list[Path]:
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(folder).resolve() for folder in sys.path if folder in known]


def _mounts(hidden: Iterable[Path]) -> list[str]:
    """The system, Python and labkit, read-only. The instructor's folders may lie inside those."""
    prefixes = [Path(sys.base_prefix), Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve()]
    python = [prefix / part for prefix in prefixes for part in ("lib", "lib64", "pyvenv.cfg")]
    shown = {*map(Path, _SYSTEM), _PYTHON.resolve(), *python, *_package_folders(), PACKAGE}
    # A folder that Python itself needs cannot be covered, as when grading is run from /usr.
    covered = {
        path
        for path in hidden
        if path.exists() and path not in shown and not shown.isdisjoint(path.parents)
    }
    arguments, sealed = [], []
    for path in sorted(shown | covered):  # a folder comes before what is inside it
        if path in shown:
            # Made by bwrap itself, the folders above would be closed to other users.
            arguments += ["--dir", str(path.parent), "--ro-bind-try", str(path), str(path)]
        elif path.is_dir():
            arguments += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)]
        else:
            arguments += ["--ro-bind", os.devnull, str(path)]
    if _PYTHON not in shown and shown.isdisjoint(_PYTHON.parents):
        arguments += ["--symlink", str(_PYTHON.resolve()), str(_PYTHON)]
    return arguments + sealed
