"""Call a student's function in a thread of the kernel, where a forked copy could not run it.

A thread cannot be killed. It can only be sent an exception, which it meets at its next line of
Python. So this stops a loop in Python, but not a crash, a long wait or a loop in compiled code.
"""

import ctypes
import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any, TextIO
from unittest.mock import patch

import psutil

from labkit.exercises.answer_limits import POLL_SECONDS, Limits, no_input
from labkit.exercises.student_function import Call, globals_used

SECONDS_TO_STOP = 2
CUDA_DEVICES = ("/dev/nvidiactl", "/dev/dxg")  # starting CUDA opens the first, or on WSL the second


def must_stay_here(function: object) -> bool:
    """Say whether a function would not work as usual in a forked copy of this process.

    Windows has no fork. CUDA does not work after one, and nor does a pool that was made before it.
    """
    return (
        not hasattr(os, "fork")
        or _has_started_cuda()
        or any(isinstance(used, Executor | Pool) for used in globals_used(function).values())
        or _may_report_to_its_maker(function)
    )


def _has_started_cuda() -> bool:
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):  # the file has just been closed
            if str(link.readlink()) in CUDA_DEVICES:
                return True
    return False


def _may_report_to_its_maker(function: object) -> bool:
    """Say whether a function is nested in another, and uses a list, dict or set of that one.

    A test of a check records the check's calls in this way, and a copy's records would be lost.
    """
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # the variable has no value yet
            if isinstance(cell.cell_contents, list | dict | set):
                return True
    return False


@contextmanager
def threaded(call: Call, limits: Limits) -> Iterator[Call]:
    """Yield a function that does `call` in a thread, and stops it at a limit or on Interrupt."""
    cpu_before, errors = time.process_time(), sys.stderr

    def call_in_a_thread(arguments: list[Any]) -> Any:
        result: Future[Any] = Future()

        def work() -> None:
            try:
                result.set_result(call(arguments))
            except BaseException as error:
                result.set_exception(error)

        threads_before = set(threading.enumerate())
        try:
            threading.Thread(target=work, daemon=True).start()
            while not wait([result], POLL_SECONDS).done:
                limits.enforce([psutil.Process()], cpu_before)
        except BaseException:
            _stop(set(threading.enumerate()) - threads_before, errors)
            raise
        return result.result()

    with (
        patch("builtins.input", no_input),
        redirect_stdout(_Shortened(sys.stdout, limits)),
        redirect_stderr(_Shortened(sys.stderr, limits)),
    ):
        yield call_in_a_thread


class _Shortened(io.StringIO):
    """A stream that passes text on to another, until the limit on printing is reached."""

    def __init__(self, stream: TextIO, limits: Limits) -> None:
        super().__init__()
        self._stream, self._limits = stream, limits

    def write(self, text: str) -> int:
        self._stream.write(self._limits.shortened(text))
        return len(text)


def _stop(threads: set[threading.Thread], errors: TextIO) -> None:
    """Raise `SystemExit` in these threads, and warn if one of them goes on."""
    for thread in threads:
        ident = ctypes.c_ulong(thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
    deadline = time.monotonic() + SECONDS_TO_STOP
    for thread in threads:
        with suppress(RuntimeError):  # it had not quite started
            thread.join(deadline - time.monotonic())
    if any(thread.is_alive() for thread in threads):
        print("The answer could not be stopped. Restart the kernel to end it.", file=errors)
