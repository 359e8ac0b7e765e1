"""The IPython in which a second hearing runs a student's cells, inside the sandbox.

It differs from a kernel's in three ways. It reaches no cluster, it interrupts a statement that runs
for too long, and `check_answer` hands the answer to the grader.
"""

import functools
import os
import re
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import labkit.exercises
from labkit.errors import LabkitError

# The grader's computer may be a login node, so these commands are made to fail at once.
CLUSTER_COMMANDS = (
    *("sbatch", "srun", "salloc", "squeue", "sacct", "sstat", "sinfo", "scontrol", "scancel"),
    *("sacctmgr", "qsub", "qstat", "qdel", "pbsnodes", "ssh", "scp", "sftp"),
)
# Errors that the student's kernel may not have had, with its cluster, files and keyboard.
MAY_BE_OURS = (LabkitError, OSError, ImportError, EOFError, UsageError, subprocess.SubprocessError)
_REPEATS = re.compile(r"-[nr]\s*\d+")  # among the flags of `%timeit`


class NotebookShell(InteractiveShell):
    """Runs cells as a kernel does, but goes on with a cell after an error that may be ours."""

    seconds: int  # of CPU time, for a cell or a check
    patience: float  # the same for a statement; it shrinks with each one that is interrupted
    waiting_factor: int  # by the clock, code may take this many times as long
    offer: Callable[[str, object], None]
    note: Callable[[str], None]
    trouble = ""  # the first error that may be ours
    interrupted = ""  # says which code was the first to be interrupted
    _code = ""
    _statement: CodeType | None = None
    _too_slow: tuple[CodeType | None, ...] = ()
    _goes_on = False

    def run_in_time(self, code: str) -> None:
        """Run one cell. If it cannot be interrupted, Linux ends the process at the limit."""
        self._code = code
        self._renew_cpu_limit()
        self.run_cell(code, store_history=True)  # type: ignore[no-untyped-call]

    async def run_code(self, code_obj: CodeType, *arguments: Any, **options: Any) -> bool:
        """Run one statement under the timers. Return True if the rest of its cell must not run."""
        if code_obj in self._too_slow:  # a copy of it was interrupted already
            return False
        self._statement, self._goes_on = code_obj, False
        self._set_timers(self.patience)
        try:
            failed = await super().run_code(code_obj, *arguments, **options)  # type: ignore[no-untyped-call]
            return failed and not self._goes_on
        finally:
            self._set_timers(0)

    def showtraceback(self, *_: Any, **__: Any) -> None:
        """Take note of an error. Nobody would see its traceback, which is slow to format."""
        error = sys.exc_info()[1]
        said = f"{type(error).__name__}: {error}"
        self.note(said)
        # A name may be missing because an earlier statement could not run here.
        self._goes_on |= isinstance(error, MAY_BE_OURS) or (
            isinstance(error, NameError) and bool(self.trouble)
        )
        if isinstance(error, MAY_BE_OURS) and not self.trouble:
            self.trouble = f"{self._cell()} stopped in the grader with `{said[:500]}`."

    def check_answer(self, exercise_id: object, answer: object, file: object = None) -> bool:
        """Stand in for labkit's `check_answer`. The cell goes on as if the answer had passed."""
        if threading.current_thread() is threading.main_thread():
            self._set_timers(0)
            self._renew_cpu_limit()
            self.offer(str(exercise_id), answer)
            self._renew_cpu_limit()
        return True

    def interrupt(self, *_: object) -> None:
        """Interrupt the running statement, as a student would, and go on with the next one."""
        self.interrupted = self.interrupted or f"{self._cell()} was interrupted: it ran too long."
        self.trouble = self.trouble or self.interrupted
        self.patience = max(self.patience / 2, self.seconds / 5)
        self._too_slow, self._goes_on = (*self._too_slow, self._statement), True
        self._set_timers(0)
        raise KeyboardInterrupt

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str | None, str]:
        """Let `%matplotlib` succeed. Figures are drawn for nobody, whichever way is asked for."""
        return gui, "agg"

    def _cell(self) -> str:
        lines = (line for line in self._code.split("\n") if line.strip() and line[0] != "#")
        return f"The cell with `{next(lines, '')[:80]}`"

    def _set_timers(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, self.waiting_factor * seconds)

    def _renew_cpu_limit(self) -> None:
        _, hard = resource.getrlimit(resource.RLIMIT_CPU)
        soft = int(time.process_time()) + 1 + self.seconds
        resource.setrlimit(resource.RLIMIT_CPU, (min(soft, hard), hard))


def start_shell(
    seconds: int,
    waiting_factor: int,
    offer: Callable[[str, object], None],
    note: Callable[[str], None],
) -> NotebookShell:
    """Start IPython. It calls `offer` for each `check_answer`, and `note` with each error."""
    _cut_off_from_the_world()
    shell = NotebookShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.seconds, shell.patience, shell.waiting_factor = seconds, seconds / 2, waiting_factor
    shell.offer, shell.note = offer, note
    shell.user_ns["check_answer"] = vars(labkit.exercises)["check_answer"] = shell.check_answer
    for timer in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(timer, shell.interrupt)
    shell.run_line_magic("load_ext", "storemagic")  # a kernel loads this one by itself
    _time_only_once(shell)
    return shell


def _cut_off_from_the_world() -> None:
    """Make what needs a cluster or a download fail at once, and `!python` mean this Python."""
    (folder := Path(".commands").absolute()).mkdir()
    for name in CLUSTER_COMMANDS:
        (folder / name).write_text('#!/bin/sh\necho "The grader has no cluster." >&2\nexit 1\n')
        (folder / name).chmod(0o755)
    folders = [str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]
    os.environ.update(PATH=os.pathsep.join(folders), PIP_NO_INDEX="1", SHELL="/bin/bash")


def _time_only_once(shell: InteractiveShell) -> None:
    """Make `%timeit` run its code once. It would repeat it for seconds, to no purpose here."""
    timeit = shell.find_cell_magic("timeit")

    @functools.wraps(timeit)
    def once(line: str = "", cell: str | None = None, local_ns: Any = None) -> Any:
        line = re.sub(r"^(\s*-\w\s*\d*)+", lambda flags: _REPEATS.sub("", flags[0]), line)
        return timeit(f"-n1 -r1 {line}", cell, local_ns)

    shell.register_magic_function(once, "line_cell", "timeit")
