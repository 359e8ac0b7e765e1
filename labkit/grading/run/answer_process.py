"""Start the process that runs an answer, talk to it, enforce its limits and end it.

inside_sandbox.py is the program at the other end of the pipes.
"""

import inspect
import json
import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import psutil

from labkit.errors import LabkitError
from labkit.exercises.exercise import Exercise, Mistake, NotYet
from labkit.exercises.local_imports import with_helpers
from labkit.grading.run.sandbox import MOST_PROCESSES, WAITING_FACTOR, Sandbox
from labkit.model import units

LARGEST_REPLY = units.MIB
SECONDS_TO_START = 120
POLL_SECONDS = 0.2
FIRST_SPARE_USER = 60_000  # Debian leaves 60,000 to 64,999 unused


class Stopped(Mistake):
    """The answer crashed, or was stopped for exceeding a limit."""


class CannotStart(LabkitError):
    """The process failed before any of the student's code ran, so it must cost no points."""


class Interrupted(BaseException):
    """The whole grading run is being stopped, as by Ctrl-C."""


class AnswerProcess:
    """A running answer. Requests and replies are lines of JSON on its standard input and output."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", sandbox: Sandbox, stop: threading.Event
    ) -> None:
        self._process, self._sandbox, self._stop = process, sandbox, stop
        self._input, self._output = (cast(IO[bytes], p) for p in (process.stdin, process.stdout))
        os.set_blocking(self._input.fileno(), False)  # the answer may never read what we send
        self._to_send, self._received = b"", b""
        self._deadline = time.monotonic() + SECONDS_TO_START
        self._next_poll = 0.0
        self.first_error = ""  # the first error in the statements that define the answer
        self.memory_error = ""  # says so, once the code has been refused memory

    def start(self, task: dict[str, Any]) -> None:
        """Send the task, and wait until the process is ready. The time limit starts then."""
        try:
            self.call(task)
        except Stopped as stopped:
            self.end()
            said = cast(IO[bytes], self._process.stderr).read().decode(errors="replace").strip()
            raise CannotStart(said[-1000:] or str(stopped)) from None
        self.restart_clock()

    def restart_clock(self) -> None:
        """Allow the process its whole time by the clock, from now."""
        self._deadline = time.monotonic() + WAITING_FACTOR * self._sandbox.seconds

    def value(self) -> Any:
        """Wait for the statements to run, and return the answer's value, or None for a function."""
        self.first_error = str(self._reply())
        return self._reply()

    def call(self, arguments: Any) -> Any:
        """Call the student's function with these arguments, and return its result."""
        self._to_send += json.dumps(arguments).encode() + b"\n"
        return self._reply()

    def _reply(self) -> Any:
        while b"\n" not in self._received:
            self._exchange()
        line, _, self._received = self._received.partition(b"\n")
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if isinstance(message, dict) and message.get("out_of_memory"):
            limit = units.format_memory(self._sandbox.memory)
            self.memory_error = f"It was refused memory. An answer may use {limit}."
        match message:
            case {"value": value}:
                return value
            case {"mistake": str(text)}:
                raise Mistake(text[:1000])
            case {"not_yet": _}:
                raise NotYet
        raise Stopped("It wrote into the pipe through which the grader calls it.")

    def _exchange(self) -> None:
        """Wait briefly for the pipes, and then send and receive what they allow."""
        self._enforce_limits()
        waiting = [self._input] if self._to_send else []
        readable, writable, _ = select.select([self._output], waiting, [], POLL_SECONDS)
        if writable:
            try:
                self._to_send = self._to_send[os.write(self._input.fileno(), self._to_send) :]
            except BrokenPipeError:
                self._to_send = b""
        if readable:
            if not (more := os.read(self._output.fileno(), 2**16)):
                raise Stopped(self._how_it_ended())
            self._received += more
            if len(self._received) > LARGEST_REPLY:
                raise Stopped("Its result is over 1 MiB, far more than the exercise asks for.")

    def _enforce_limits(self) -> None:
        """Raise an error if the run was stopped, or if the answer has exceeded a limit."""
        if self._stop.is_set():
            raise Interrupted
        if (now := time.monotonic()) > self._deadline:
            seconds = WAITING_FACTOR * self._sandbox.seconds
            raise Stopped(f"It had not finished after {seconds} seconds. Does it wait for ever?")
        self._next_poll = self._next_poll or now + POLL_SECONDS
        if now > self._next_poll:
            self._enforce_group_limits()
            self._next_poll = time.monotonic() + POLL_SECONDS

    def _enforce_group_limits(self) -> None:
        """Limit the answer's processes taken together. Linux limits only each by itself."""
        with suppress(psutil.Error):
            children = psutil.Process(self._process.pid).children(recursive=True)
            if len(children) > MOST_PROCESSES:
                raise Stopped(f"It started over {MOST_PROCESSES} processes.")
            sizes = (process.as_dict(["memory_info"])["memory_info"] for process in children)
            if sum(size.rss for size in sizes if size) > self._sandbox.memory:
                raise Stopped(
                    f"It used over {units.format_memory(self._sandbox.memory)} of memory."
                )

    def _how_it_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        status = self._process.returncode or 0
        number = -status if status < 0 else status - 128  # bubblewrap reports it as a shell does
        if number == signal.SIGXCPU:
            seconds = self._sandbox.seconds
            return f"It was still computing after {seconds} seconds. Does a loop never end?"
        if number in signal.valid_signals():
            return f"Python crashed: {signal.strsignal(number)}."
        return "It ended Python, instead of returning a result."

    def end(self) -> None:
        """Kill the process and all that it started."""
        # Only this answer is in the process group. Killing the sandbox's first process kills all.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def described(exercise: Exercise) -> dict[str, Any]:
    """Describe an exercise for the sandbox: how to call its answer, but not how to check it."""
    harness = exercise.harness and _packed(exercise.harness)
    return {"id": exercise.id, "name": exercise.name, "kind": exercise.kind, "harness": harness}


def _packed(harness: Callable[..., Any]) -> dict[str, Any]:
    """Pack a harness's file and its helpers. They are all of the course that the sandbox gets."""
    file = Path(inspect.getfile(inspect.unwrap(harness)))
    sources = {name: source.read_bytes().hex() for name, source in with_helpers(file).items()}
    return {"file": file.name, "name": harness.__name__, "sources": sources}


def running(
    exercise: Exercise,
    statements: list[str],
    files: dict[str, str],
    sandbox: Sandbox,
    stop: threading.Event,
) -> AbstractContextManager[AnswerProcess]:
    """Start a process for one answer, and end it after the `with` block.

    No two answers share a process, so that one cannot affect another.
    """
    return started({**described(exercise), "statements": statements, "files": files}, sandbox, stop)


@contextmanager
def started(
    task: dict[str, Any], sandbox: Sandbox, stop: threading.Event
) -> Iterator[AnswerProcess]:
    """Start a process in the sandbox for a task of inside_sandbox.py, and end it afterwards."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory(prefix="labkit-", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            sandbox.command(),
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=folder,
            env=sandbox.environment(folder),
            start_new_session=True,
        ) as process,
    ):
        answer = AnswerProcess(process, sandbox, stop)
        try:
            # Give each answer its own user id, because Linux limits the processes of each user.
            user = FIRST_SPARE_USER + process.pid % 5000 if sandbox.leaves_root else None
            if user:
                with suppress(OSError):  # the process then fails to switch user, and reports it
                    os.chown(folder, user, user)
            given = {"limits": sandbox.limits(), "user": user, "beside": sandbox.files_folder()}
            answer.start(given | task)
            yield answer
        finally:
            answer.end()
