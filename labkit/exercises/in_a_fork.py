"""Call a student's function in a forked copy of the kernel, which can be killed whatever it does.

The kernel forks a *keeper*, and the keeper forks the *worker* that calls the function. The keeper
ends the worker and all that it started when the check is over, and also if the kernel dies.
"""

import base64
import builtins
import codecs
import faulthandler
import gc
import getpass
import io
import json
import os
import resource
import selectors
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

from labkit.exercises.answer_limits import POLL_SECONDS, Limits, no_input
from labkit.exercises.exercise import CannotJudge, Mistake, NotYet
from labkit.exercises.student_function import Call

ENDINGS = {ending.__name__: ending for ending in (Mistake, NotYet, CannotJudge)}
MOST_DISPLAYS = 50


@contextmanager
def forked(call: Call, limits: Limits) -> Iterator[Call]:
    """Yield a function that does `call` in another process, which ends with the `with` block."""
    with ExitStack() as stack:
        pairs = {name: socket.socketpair() for name in ("stdout", "stderr", "calls", "keeper")}
        ours = {name: stack.enter_context(pair[0]) for name, pair in pairs.items()}
        theirs = {name: stack.enter_context(pair[1]) for name, pair in pairs.items()}
        if not (keeper := _fork()):
            try:
                for end in ours.values():
                    end.close()
                _keep(call, theirs)
            finally:
                os._exit(0)  # this copy must never go on to run the kernel's own code
        try:
            selector = stack.enter_context(selectors.DefaultSelector())
            yield _Worker(psutil.Process(keeper), ours, selector, limits).call
        finally:
            ours["keeper"].shutdown(socket.SHUT_RDWR)
            with suppress(ChildProcessError):  # a program that ignores SIGCHLD has none to wait for
                os.waitpid(keeper, 0)


def _fork() -> int:
    with warnings.catch_warnings():  # Python warns of a fork with threads, which every kernel has
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


class _Worker:
    """The kernel's view of the worker. Calls and replies are lines of JSON."""

    def __init__(
        self,
        keeper: psutil.Process,
        sockets: dict[str, socket.socket],
        selector: selectors.BaseSelector,
        limits: Limits,
    ) -> None:
        self._keeper, self._sockets, self._selector = keeper, sockets, selector
        self._limits, self._next_poll = limits, time.monotonic() + POLL_SECONDS
        self._received, self._displays = bytearray(), 0
        self._decoders = {
            name: codecs.getincrementaldecoder("utf-8")("replace") for name in sockets
        }
        for name, end in sockets.items():
            end.setblocking(False)
            selector.register(end, selectors.EVENT_READ, name)

    def call(self, arguments: list[Any]) -> Any:
        """Have the worker call the function, and return its result or raise its mistake."""
        request = json.dumps(arguments).encode() + b"\n"
        while request:
            with suppress(BlockingIOError):
                request = request[self._sockets["calls"].send(request) :]
            if request:
                self._listen(0.001)
        while True:
            while b"\n" not in self._received:
                self._listen(POLL_SECONDS)
            line, _, self._received = self._received.partition(b"\n")
            kind, content = json.loads(line)
            if kind == "result":
                return content
            if kind in ENDINGS:
                raise ENDINGS[kind](content)
            self._displays += 1
            if self._displays <= MOST_DISPLAYS:
                sys.modules["IPython"].get_ipython().display_pub.publish(*content)

    def _listen(self, seconds: float) -> None:
        """Enforce the limits, pass on what was printed, and collect what has come of a reply."""
        if time.monotonic() > self._next_poll:
            self._limits.enforce(self._keeper.children(recursive=True))
            self._next_poll = time.monotonic() + POLL_SECONDS
        ready = {key.data for key, _ in self._selector.select(seconds)}
        # Printing comes first, so that none of it is left behind when the result arrives.
        if printing := sorted(ready & {"stdout", "stderr"}):
            for name in printing:
                text = self._decoders[name].decode(self._sockets[name].recv(2**16))
                getattr(sys, name).write(self._limits.shortened(text))
        elif "calls" in ready:
            self._received += self._sockets["calls"].recv(2**16)
        elif "keeper" in ready:
            raise Mistake(self._sockets["keeper"].recv(1000).decode())


def _keep(call: Call, sockets: dict[str, socket.socket]) -> None:
    """Be the keeper: start the worker, wait until the kernel hangs up, and kill what is left."""
    os.setsid()  # Interrupt then reaches only the kernel, and what starts here has one group
    gc.freeze()  # the kernel's garbage may delete its files when it is collected
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Threads do not survive a fork, and GNU OpenMP, which numba and PyTorch use, would wait for its
    # lost ones. It keeps a team for each thread that calls it, so a new thread gets a new team.
    waiter = threading.Thread(target=_start_worker, args=(call, sockets))
    waiter.start()
    with suppress(OSError):
        sockets["keeper"].recv(1)
    while waiter.is_alive():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        waiter.join(POLL_SECONDS)
    os.killpg(0, signal.SIGKILL)  # this reaches those whose parent has already ended


def _start_worker(call: Call, sockets: dict[str, socket.socket]) -> None:
    """Fork the worker, and tell the kernel how it ended."""
    if not (worker := _fork()):
        try:
            _work(call, sockets)
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    how = "It ended Python, instead of returning a result."
    if status < 0:
        how = f"Python crashed: {signal.strsignal(-status)}."
    with suppress(OSError):  # the kernel has hung up, and that is why the worker ended
        sockets["keeper"].sendall(how.encode())


def _work(call: Call, sockets: dict[str, socket.socket]) -> None:
    """Be the worker: answer each call that the kernel sends."""
    me = os.getpid()

    def reply(kind: str, content: Any) -> None:
        if os.getpid() == me:  # a process that the answer forked must not reply too
            line = json.dumps([kind, content], default=lambda png: base64.b64encode(png).decode())
            sockets["calls"].sendall(line.encode() + b"\n")

    _leave_the_kernel_alone(sockets)
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        shell.display_pub.publish = lambda data, metadata=None, **_: reply("show", [data, metadata])
    for line in sockets["calls"].makefile("rb"):
        try:
            reply("result", call(json.loads(line)))
        except (Mistake, NotYet, CannotJudge) as error:
            reply(next(n for n, kind in ENDINGS.items() if isinstance(error, kind)), str(error))
        if os.getpid() != me:
            return


def _leave_the_kernel_alone(sockets: dict[str, socket.socket]) -> None:
    """Give the worker its own input and output, since the kernel's do not work after a fork."""
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdin = io.StringIO()
    builtins.input = getpass.getpass = no_input
    for number, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(sockets[name].fileno(), number)
        unbuffered = io.FileIO(number, "w", closefd=False)
        setattr(sys, name, io.TextIOWrapper(unbuffered, "utf-8", "replace", write_through=True))
