"""Answer the calls of stand-in commands, and keep the pretend cluster's clock.

Every stand-in is the same few lines of bash. It writes its process id to a named pipe, the *bell*.
The supervisor reads its arguments from /proc, and sends back bash for it to run.

The clock is not real. It stands still while any process is at work, and when all are asleep it
jumps to the next event. So a job of hours takes milliseconds, and a busy computer changes nothing.
"""

import os
import re
import select
import signal
import stat
import subprocess
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labkit.exercises.exercise import CannotJudge, Mistake
from labkit.exercises.shell.process_table import Group, Process

MOST_PROCESSES, MOST_CALLS, MOST_MEMORY_GIB, MOST_REAL_SECONDS = 400, 1000, 2, 120
PATIENCE = 1.0  # real seconds of rest, after which a script is taken to wait for ever

# -p keeps out the caller's functions and shell options. Descriptor 9 is the pipe for replies.
STAND_IN = """\
#!/bin/bash -p
case $- in *p*) ;; *) echo "$0: cannot execute binary file" >&2; exit 126 ;; esac
exec 9<> <(:)
echo "$$ new" >{bell}
while IFS= read -r -d '' -u 9 _reply; do eval "$_reply"; echo "$$ $?" >{bell}; done
"""

# What a stand-in does, as a generator. It yields bash to run, and gets back its exit code. It
# yields seconds, or a condition, to wait for. It returns the stand-in's own exit code.
Reply = Generator[str | float | Callable[[], bool], int, int]


@dataclass(frozen=True)
class Call:
    """One call of a stand-in."""

    pid: int
    path: str
    arguments: list[str]
    environment: dict[str, str]
    folder: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(eq=False)
class _Task:
    reply: Reply
    pid: int | None  # None is an alarm, which has no process
    waits_for: float | Callable[[], bool] | None = None  # None: for its bash to finish


class Supervisor:
    """Runs one confined command to its end, and answers its stand-ins on the way."""

    def __init__(self) -> None:
        self.now = 0.0
        self.cpu_seconds = 3.0  # the limit on the real work of all the processes together
        self._tasks: list[_Task] = []
        self._calls = 0

    def run(self, command: list[str], bell: Path, answer: Callable[[Call], Reply]) -> None:
        """Run the command. However this ends, none of its processes is left."""
        self._answer = answer
        with (
            os.fdopen(os.open(bell, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as self._bell,
            subprocess.Popen(
                command,
                env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
                cwd=bell.parent,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as leader,
        ):
            self._group = Group(leader.pid)
            try:
                self._watch()
            finally:
                self._group.kill()
                for task in list(self._tasks):
                    self._drop(task)
            if not self._calls and leader.stderr:
                reason = leader.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise CannotJudge(f"labkit could not start bash for this check. {reason}")

    def restart_clock(self) -> None:
        """Set the clock to 0, and drop all that waits for it."""
        for task in [task for task in self._tasks if task.waits_for is not None]:
            self._drop(task)
        self.now = 0.0

    def seconds_to_next_event(self) -> float:
        """How long it is until the clock next wakes something."""
        return min(self._times().values(), default=self.now) - self.now

    def set_alarm(self, reply: Reply) -> None:
        """Start something that happens by the clock alone, such as the job's time limit."""
        self._tasks.append(task := _Task(reply, None))
        self._resume(task)

    def processes(self) -> dict[int, Process]:
        """The processes that have not ended, by id."""
        return {pid: p for pid, p in self._group.scan().items() if p.state != "Z"}

    def send_signal(self, pid: int, number: int) -> bool:
        """Signal a process of the group, and return whether there is such a process."""
        process = self._group.process(pid)
        if process:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.Signals(number) if number else 0)
        return bool(process and process.state != "Z")

    def _watch(self) -> None:
        began = last_event = last_work = time.monotonic()
        while True:
            pause = min(0.02, max(0.0005, (time.monotonic() - last_event) / 4))
            if select.select([self._bell], [], [], pause)[0]:
                self._answer_the_bell()
                last_event = last_work = time.monotonic()
            processes = self._group.scan()
            if self._group.leader not in processes or processes[self._group.leader].state == "Z":
                return
            self._enforce_limits(processes, time.monotonic() - began)
            if not self._group.is_at_rest(processes) or select.select([self._bell], [], [], 0)[0]:
                last_work = time.monotonic()
            elif self._move_on(processes, stuck=time.monotonic() - last_work > PATIENCE):
                last_event = last_work = time.monotonic()

    def _enforce_limits(self, processes: dict[int, Process], real_seconds: float) -> None:
        stopped = "The check stopped your script, because"
        if len(processes) > MOST_PROCESSES:
            raise Mistake(f"{stopped} it had over {MOST_PROCESSES} processes at once.")
        if self._calls > MOST_CALLS:
            raise Mistake(f"{stopped} it had started over {MOST_CALLS:,} commands, and went on.")
        if sum(process.cpu_seconds for process in processes.values()) > self.cpu_seconds:
            raise Mistake(f"{stopped} it kept a CPU busy for seconds. Does each loop have an end?")
        if sum(process.memory_bytes for process in processes.values()) > MOST_MEMORY_GIB * 2**30:
            raise Mistake(f"{stopped} it used over {MOST_MEMORY_GIB} GiB of memory.")
        if real_seconds > MOST_REAL_SECONDS:
            raise CannotJudge(f"{stopped} it had not ended after {MOST_REAL_SECONDS} seconds.")

    def _answer_the_bell(self) -> None:
        rings = re.findall(rb"(?m)^([0-9]{1,8}) (new|[0-9]{1,3})$", self._bell.read(2**16) or b"")
        for pid, word in ((int(pid), word) for pid, word in rings):
            known = next((task for task in self._tasks if task.pid == pid), None)
            if known and word != b"new":
                self._resume(known, int(word))
            elif self._group.process(pid) and (call := _read_call(pid)):
                if known:  # one stand-in has replaced itself with another
                    self._drop(known)
                self._calls += 1
                self._tasks.append(task := _Task(self._answer(call), pid))
                self._resume(task)

    def _resume(self, task: _Task, exit_code: int | None = None) -> None:
        """Let a task go on until it next has to wait."""
        task.waits_for = None
        try:
            wish = next(task.reply) if exit_code is None else task.reply.send(exit_code)
        except StopIteration as end:
            self._tasks.remove(task)
            wish = f"exit {end.value}"
        if not isinstance(wish, str):
            task.waits_for = wish if callable(wish) else self.now + wish
        elif task.pid:
            _send(task.pid, wish)

    def _times(self) -> dict[_Task, float]:
        return {task: task.waits_for for task in self._tasks if isinstance(task.waits_for, float)}

    def _drop(self, task: _Task) -> None:
        self._tasks.remove(task)
        task.reply.close()

    def _move_on(self, processes: dict[int, Process], stuck: bool) -> bool:
        """Make the next thing happen, now that all is at rest. Return whether anything did."""
        for task in list(self._tasks):
            if task.pid and (task.pid not in processes or processes[task.pid].state == "Z"):
                self._drop(task)
        for task in self._tasks:
            if callable(task.waits_for) and task.waits_for():
                self._resume(task)
                return True
        times = self._times()
        # If no stand-in waits, a real program may be taking a short nap by the real clock.
        if not times or not (stuck or any(t.pid and t.waits_for is not None for t in self._tasks)):
            return False
        self.now = min(times.values())
        self._resume(min(times, key=times.__getitem__))
        return True


def _read_call(pid: int) -> Call | None:
    """How a stand-in was called. None means that it has been killed since it rang."""

    def words(name: str) -> list[str]:
        return os.fsdecode(Path(f"/proc/{pid}/{name}").read_bytes()).split("\0")[:-1]

    with suppress(OSError, ValueError):
        _bash, _option, path, *arguments = words("cmdline")
        environment = dict(word.partition("=")[::2] for word in words("environ"))
        return Call(pid, path, arguments, environment, str(Path(f"/proc/{pid}/cwd").readlink()))
    return None


def _send(pid: int, code: str) -> None:
    path, flags = f"/proc/{pid}/fd/9", os.O_WRONLY | os.O_NONBLOCK
    with suppress(OSError), os.fdopen(os.open(path, flags), "wb", buffering=0) as pipe:
        if stat.S_ISFIFO(os.fstat(pipe.fileno()).st_mode):  # never a file that it has put there
            pipe.write(os.fsencode(code) + b"\0")
