"""The grader's end of an answer's process: start it, call it, watch it and end it."""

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
from contextlib import contextmanager, suppress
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
SECONDS_BETWEEN_LOOKS = 0.2
FIRST_SPARE_USER = 60_000  # Debian leaves 60,000 to 64,999 unused


class Stopped(Mistake):
    """The answer crashed, or met a limit."""


class CannotStart(LabkitError):
    """No student's code has run yet, so no student may lose a mark for it."""


class Interrupted(BaseException):
    """The whole run is ending."""


class AnswerProcess:
    def __init__(
        self, process: "subprocess.Popen[bytes]", sandbox: Sandbox, stop: threading.Event
    ) -> None:
        self._process, self._sandbox, self._stop = process, sandbox, stop
        self._input, self._output = (cast(IO[bytes], p) for p in (process.stdin, process.stdout))
        os.set_blocking(self._input.fileno(), False)  # the answer may never read what we send
        self._to_send, self._received = b"", b""
        self._deadline = time.monotonic() + SECONDS_TO_START
        self._next_look = 0.0
        self.first_error = ""  # among the statements that lead up to the answer

    def start(self, task: dict[str, Any]) -> None:
        try:
            self.call(task)
        except Stopped as stopped:
            self.end()
            said = cast(IO[bytes], self._process.stderr).read().decode(errors="replace").strip()
            raise CannotStart(said[-1000:] or str(stopped)) from None
        self._deadline = time.monotonic() + WAITING_FACTOR * self._sandbox.seconds

    def value(self) -> Any:
        """What the answer's name holds, once its statements have run. None for a function."""
        self.first_error = str(self._reply())
        return self._reply()

    def call(self, arguments: Any) -> Any:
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
        match message:
            case {"value": value}:
                return value
            case {"mistake": str(text)}:
                raise Mistake(text[:1000])
            case {"not_yet": _}:
                raise NotYet
        raise Stopped("It wrote into the grader's connection.")

    def _exchange(self) -> None:
        self._look()
        waiting = [self._input] if self._to_send else []
        readable, writable, _ = select.select([self._output], waiting, [], SECONDS_BETWEEN_LOOKS)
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

    def _look(self) -> None:
        if self._stop.is_set():
            raise Interrupted
        if (now := time.monotonic()) > self._deadline:
            seconds = WAITING_FACTOR * self._sandbox.seconds
            raise Stopped(f"It had not finished after {seconds} seconds. Does it wait for ever?")
        self._next_look = self._next_look or now + SECONDS_BETWEEN_LOOKS
        if now > self._next_look:
            self._look_at_the_family()
            self._next_look = time.monotonic() + SECONDS_BETWEEN_LOOKS

    def _look_at_the_family(self) -> None:
        """Linux limits each process by itself, and an answer may start more."""
        with suppress(psutil.Error):
            family = psutil.Process(self._process.pid).children(recursive=True)
            if len(family) > MOST_PROCESSES:
                raise Stopped(f"It started over {MOST_PROCESSES} processes.")
            sizes = (process.as_dict(["memory_info"])["memory_info"] for process in family)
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
        # The group is ours alone, and holds the sandbox's first process, whose end ends them all.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _packed(harness: Callable[..., Any]) -> dict[str, Any]:
    """Pack a harness's file and its helpers. They are all of the course that the sandbox gets."""
    file = Path(inspect.getfile(inspect.unwrap(harness)))
    sources = {name: source.read_bytes().hex() for name, source in with_helpers(file).items()}
    return {"file": file.name, "name": harness.__name__, "sources": sources}


@contextmanager
def running(
    exercise: Exercise,
    statements: list[str],
    files: dict[str, str],
    sandbox: Sandbox,
    stop: threading.Event,
) -> Iterator[AnswerProcess]:
    """A process for this answer alone, so that nothing that it does can reach another."""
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
            # A user for each process, because Linux counts a user's processes together.
            user = FIRST_SPARE_USER + process.pid % 5000 if sandbox.leaves_root else None
            if user:
                with suppress(OSError):  # then it cannot become that user either, and says so
                    os.chown(folder, user, user)
            task = {
                "id": exercise.id,
                "name": exercise.name,
                "kind": exercise.kind,
                "harness": exercise.harness and _packed(exercise.harness),
                "statements": statements,
                "files": files,
                "limits": sandbox.limits(),
                "user": user,
            }
            answer.start(task)
            yield answer
        finally:
            answer.end()
