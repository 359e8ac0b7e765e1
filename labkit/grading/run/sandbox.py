"""Build the command that runs an answer under bubblewrap, with its environment and limits."""

import os
import shutil
import site
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from labkit.errors import LabkitError
from labkit.exercises.programs.program_runner import LARGEST_FILE, MOST_THREADS, Runner
from labkit.exercises.programs.program_runner import threads_in_use as threads_in_use
from labkit.files.folders import PACKAGE
from labkit.model import units

MOST_PROCESSES = 64
SCRATCH_BYTES = 64 * units.MIB
# The time limit counts CPU time, so that a busy machine costs no marks. By the clock, an answer
# may take this many times as long.
WAITING_FACTOR = 3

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
_COURSE_FILES = "/course"
_PYTHON = Path(sys.executable).parent.resolve() / Path(sys.executable).name  # may be a link
_PREFIX = Path(sys.prefix).resolve()
# Where a check's compilers are looked for. The environment's own mpicc and mpiexec fit its mpi4py.
PROGRAM_FOLDERS = (_PREFIX / "bin", Path("/usr/local/bin"), Path("/usr/bin"), Path("/bin"))


@dataclass(frozen=True)
class Sandbox:
    """The settings for running answers: what they cannot see, and what they may use."""

    bwrap: str | None  # None for --no-sandbox
    hidden: tuple[Path, ...]
    seconds: int
    memory: int
    threads_in_use: int
    leaves_root: bool = False  # when root grades, run answers as an unprivileged user
    course_files: "TemporaryDirectory[str] | None" = None  # what students had beside the lessons

    def command(self) -> list[str]:
        """Return the command that starts inside_sandbox.py."""
        return [*self._python(), "-P", "-m", "labkit.grading.run.inside_sandbox"]

    def runner(self, stop: threading.Event) -> Runner:
        """Return what builds and runs a student's program. It also sees the environment's tools."""

        def environment(folder: str) -> dict[str, str]:
            return self.environment(folder) | {"PATH": os.pathsep.join(map(str, PROGRAM_FOLDERS))}

        python, in_use = self._python(_tool_folders()), self.threads_in_use
        return Runner(
            python, environment, self.seconds, self.memory, in_use, self.leaves_root, stop
        )

    def _python(self, also_shown: Iterable[Path] = ()) -> list[str]:
        """Return the command that starts Python in the sandbox."""
        if self.bwrap is None:
            return [str(_PYTHON)]
        rights = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        scratch = ["--perms", "1777", "--size", str(SCRATCH_BYTES), "--tmpfs"]
        return [
            self.bwrap,
            *("--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
            *("--die-with-parent", "--cap-drop", "ALL"),
            *(rights if self.leaves_root else ["--unshare-user", "--disable-userns"]),
            *("--proc", "/proc", "--dev", "/dev", *scratch, "/tmp", *scratch, "/dev/shm"),
            *_mounts(self.hidden, also_shown),
            *(["--ro-bind", self.course_files.name, _COURSE_FILES] if self.course_files else []),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"),
            str(_PYTHON),
        ]

    def environment(self, folder: str) -> dict[str, str]:
        """Return an answer's environment variables.

        None of the instructor's are passed on, because they may hold tokens.
        """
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

    def files_folder(self) -> str | None:
        """Return the folder in which an answer's process finds the course's files, if any."""
        if self.course_files is None:
            return None
        return _COURSE_FILES if self.bwrap else self.course_files.name

    def limits(self) -> dict[str, tuple[int, int]]:
        """Return the soft and hard resource limits, by their names in the `resource` module."""
        sizes = {
            "RLIMIT_AS": self.memory,
            "RLIMIT_NPROC": self.threads_in_use + MOST_THREADS,
            "RLIMIT_FSIZE": LARGEST_FILE,
            "RLIMIT_NOFILE": 128,
            "RLIMIT_CORE": 0,
        }
        cpu = {"RLIMIT_CPU": (self.seconds, self.seconds + 1)}
        return cpu | {name: (size, size) for name, size in sizes.items()}


def copy_for_answers(files: dict[str, Path]) -> "TemporaryDirectory[str] | None":
    """Copy a course's `files` where answers may read them. The copy lasts as long as the result."""
    if not files:
        return None
    folder = TemporaryDirectory(prefix="labkit-")
    for name, source in files.items():
        (copy := Path(folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    for path in (Path(folder.name), *Path(folder.name).rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o555)
    return folder


def find_bwrap() -> str:
    """Return the path of bubblewrap, or raise an error that says how to install it."""
    if found := shutil.which("bwrap") or shutil.which("bwrap", path=Path(sys.prefix, "bin")):
        return found
    raise LabkitError(MISSING)


def _package_folders() -> list[Path]:
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(folder).resolve() for folder in sys.path if folder in known]


def _tool_folders() -> list[Path]:
    """List what compilers need beyond Python's folders: MPI's, those from conda, and Java's."""
    in_the_environment = ("bin", "include", "libexec", "*-conda-*")
    found = [folder for pattern in in_the_environment for folder in _PREFIX.glob(pattern)]
    return [*found, *Path("/etc").glob("java*")]


def _links_to_python() -> Iterator[Path]:
    """Yield each link on the way from this Python's name to its file."""
    link = _PYTHON
    while link.is_symlink():
        yield link
        link = Path(os.path.normpath(link.parent / link.readlink()))


def _mounts(hidden: Iterable[Path], also_shown: Iterable[Path]) -> list[str]:
    """Return bubblewrap's options that show the system, Python and labkit, all read-only.

    A hidden path that lies inside one of those is covered with an empty folder or file.
    """
    prefixes = [Path(sys.base_prefix), Path(sys.base_prefix).resolve(), _PREFIX]
    python = [prefix / part for prefix in prefixes for part in ("lib", "lib64", "pyvenv.cfg")]
    shown = {*map(Path, _SYSTEM), _PYTHON.resolve(), *python, *_package_folders(), PACKAGE}
    shown.update(also_shown)
    # A folder that Python itself needs cannot be covered, as when grading is run from /usr.
    covered = {
        path
        for path in hidden
        if path.exists() and path not in shown and not shown.isdisjoint(path.parents)
    }
    arguments, sealed = [], []
    for path in sorted(shown | covered):  # a folder comes before what is inside it
        if path in shown:
            # Create the parent folders first. Those that bwrap creates are closed to other users.
            arguments += ["--dir", str(path.parent), "--ro-bind-try", str(path), str(path)]
        elif path.is_dir():
            arguments += ["--tmpfs", str(path)]
            sealed += ["--remount-ro", str(path)]
        else:
            arguments += ["--ro-bind", os.devnull, str(path)]
    if link := next((each for each in _links_to_python() if shown.isdisjoint(each.parents)), None):
        arguments += ["--dir", str(link.parent), "--symlink", str(_PYTHON.resolve()), str(link)]
    return arguments + sealed
