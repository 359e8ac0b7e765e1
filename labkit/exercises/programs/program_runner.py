"""Run one command on a student's program under the limits, in the notebook or for the grader.

program_supervisor.py is at the other end. The two places differ only in the fields of `Runner`.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

from labkit.exercises.answer_limits import MOST_PROCESSES, WAITING_FACTOR, limit_keys
from labkit.exercises.programs.program_command import Command, Ending
from labkit.model import units

MOST_THREADS = 512  # this keeps a fork bomb small until it is noticed and ended
LARGEST_FILE = 16 * units.MIB
MOST_OUTPUT = units.MIB
MOST_FILES = 1000
POLL_SECONDS = 0.1
SECONDS_TO_START = 30
SECONDS_TO_END = 3
FIRST_SPARE_USER = 60_000  # Debian leaves 60,000 to 64,999 unused
SUPERVISOR = Path(__file__).with_name("program_supervisor.py").resolve()

_FOR_EVERY_PROGRAM = {
    "LC_ALL": "C",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    # There may be more ranks or threads than cores, so one that waits must give up its core.
    "OMP_WAIT_POLICY": "passive",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "1",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "MPIR_CVAR_POLLS_BEFORE_YIELD": "1",
    # MPICH's ranks talk through shared memory alone, in a file that stays under the limit.
    "UCX_TLS": "self,sysv",
    "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS": "16",
    # A sandbox has no /sys, and MPICH would complain of that in the program's output.
    "UCX_LOG_LEVEL": "fatal",
    "HWLOC_HIDE_ERRORS": "2",
}
_THREAD_COUNTS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# With these, mpiexec would ask the scheduler for nodes, or a run would differ from the grader's.
_NOT_INHERITED = ("SLURM_", "PBS_", "PMI_", "PMIX_", "OMP_")


@dataclass(frozen=True)
class Runner:
    """Where a program's commands run, and under which limits. Setting `stop` ends them."""

    python: list[str]  # the command that starts Python there
    environment: Callable[[str], dict[str, str]]  # it is given the throwaway folder
    seconds: int
    memory: int
    threads_in_use: int
    leaves_root: bool = False  # when root grades, run programs as an unprivileged user
    stop: threading.Event = field(default_factory=threading.Event)

    def __call__(self, command: Command) -> Ending:
        """Run a command, and end all of its processes, whatever happens."""
        with (
            tempfile.TemporaryDirectory(prefix="labkit-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as report,
        ):
            process = subprocess.Popen(
                [*self.python, "-P", str(SUPERVISOR)],
                stdin=subprocess.PIPE,
                stdout=report,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=self.environment(folder),
                start_new_session=True,
            )
            try:
                task = self._task(command, self._user_for(process, folder))
                with suppress(BrokenPipeError):  # it failed to start, and gives no report
                    _input_of(process).write(json.dumps(task).encode() + b"\n")
                    _input_of(process).flush()
                limit = self._wait(process, task["clock"])
            finally:
                _end(process)
            return self._ending(task, limit, report)

    def _user_for(self, process: "subprocess.Popen[bytes]", folder: str) -> int | None:
        """Give each command a user id of its own, because Linux limits each user's processes."""
        if not self.leaves_root:
            return None
        user = FIRST_SPARE_USER + process.pid % 5000
        os.chown(folder, user, user)
        return user

    def _task(self, command: Command, user: int | None) -> dict[str, Any]:
        clock = min(WAITING_FACTOR * self.seconds, command.seconds or float("inf"))
        # A rank uses the CPU even while it waits for a message, so only the clock limits ranks.
        cpu = WAITING_FACTOR * self.seconds + 1 if command.ranks else self.seconds
        sizes = {
            "RLIMIT_NPROC": self.threads_in_use + MOST_THREADS,
            "RLIMIT_FSIZE": LARGEST_FILE,
            "RLIMIT_NOFILE": 256,
            "RLIMIT_CORE": 0,
        }
        threads = dict.fromkeys(_THREAD_COUNTS, str(command.threads))
        return {
            "command": command.words,
            "files": {name: [content.hex(), x] for name, (content, x) in command.files.items()},
            "stdin": command.stdin.hex(),
            "environment": _FOR_EVERY_PROGRAM | threads | command.environment,
            "ranks": command.ranks,
            "user": user,
            "clock": clock,
            "memory": self.memory,
            "limits": {"RLIMIT_CPU": (cpu, cpu + 1)} | {n: (s, s) for n, s in sizes.items()},
            "most_output": MOST_OUTPUT,
            "most_written": LARGEST_FILE,
            "most_files": MOST_FILES,
        }

    def _wait(self, process: "subprocess.Popen[bytes]", clock: float) -> str:
        """Wait for the supervisor. Return the limit that its processes exceeded together, if any.

        This is measured from outside, where the program cannot disturb it.
        """
        deadline = time.monotonic() + SECONDS_TO_START + clock
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
                return ""
            if self.stop.is_set():
                raise KeyboardInterrupt
            children = _descendants(process)
            if len(children) > MOST_PROCESSES:
                return "processes"
            if sum(map(_memory_of, children)) > self.memory:
                return "memory"
        return "clock"

    def _ending(self, task: dict[str, Any], limit: str, report: IO[bytes]) -> Ending:
        """Read the supervisor's report. The program may have spoilt it, or killed its author."""
        report.seek(0)
        try:
            told = json.load(report)
            status = None if limit else told.get("status")
            return Ending(
                None if status is None else int(status),
                str(told.get("stdout", "")),
                str(told.get("stderr", "")),
                {name: (bytes.fromhex(c), x) for name, (c, x) in told.get("files", {}).items()},
                [] if limit else [r for r in range(task["ranks"]) if r in told.get("ranks", ())],
                self._in_words(limit or told.get("limit") or status, task["clock"]),
                # A message names this, so the program must not be able to choose the words.
                {"command": task["command"][0], "mpiexec": "mpiexec"}.get(told.get("missing"), ""),
            )
        except (ValueError, TypeError, AttributeError, RecursionError):
            return Ending(None, limit=self._in_words(limit, task["clock"]))

    def _in_words(self, cause: object, clock: float) -> str:
        """Say which limit a name or an exit status stands for, or return "" if it is none."""
        largest = units.format_memory(LARGEST_FILE)
        return {
            "clock": f"had not finished after {clock:g} s, and was stopped",
            "memory": f"used over {units.format_memory(self.memory)} of memory",
            "processes": f"started over {MOST_PROCESSES} processes",
            "output": f"printed over {units.format_memory(MOST_OUTPUT)} of text",
            "files": f"wrote over {largest} to files, or over {MOST_FILES:,} files",
            -signal.SIGXFSZ: f"wrote over {largest} to one file",
            -signal.SIGXCPU: f"was still computing after {self.seconds} s of CPU time",
        }.get(cause, "")


def _input_of(process: "subprocess.Popen[bytes]") -> IO[bytes]:
    assert process.stdin
    return process.stdin


def _descendants(process: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def _memory_of(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Close the supervisor's input, which tells it to end the command. If it does not, kill all."""
    try:
        with suppress(BrokenPipeError):
            _input_of(process).close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_END)
    finally:
        if process.poll() is None:
            for descendant in _descendants(process):
                with suppress(psutil.Error):
                    descendant.kill()
            process.kill()
            process.wait()


def threads_in_use() -> int:
    """Count the threads that this user is running already.

    They count against an answer's limit on threads outside a sandbox, and before Linux 5.14 inside
    one too.
    """
    if os.getuid() == 0:
        return 0
    everyone = (process.info for process in psutil.process_iter(["uids", "num_threads"]))
    return sum(p["num_threads"] or 0 for p in everyone if p["uids"] and p["uids"][0] == os.getuid())


def runner_for_a_notebook() -> Runner:
    """Return the runner for a student's own computer: the course's limits, and no sandbox."""

    def environment(folder: str) -> dict[str, str]:
        kept = {name: v for name, v in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        # The environment's own mpicc and mpiexec come first, because they fit its mpi4py.
        path = os.pathsep.join([str(Path(sys.prefix, "bin")), *os.get_exec_path()])
        return kept | {"PATH": path, "TMPDIR": folder}

    keys = limit_keys()
    memory = units.parse_memory(keys.memory)
    return Runner([sys.executable], environment, keys.seconds, memory, threads_in_use())
