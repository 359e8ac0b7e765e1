"""The state of the pretend cluster, which all the stand-ins of one run share."""

import os
import shlex
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from labkit.exercises.shell.allocation import Allocation
from labkit.exercises.shell.box import Box
from labkit.exercises.shell.observations import ScriptRun, Step
from labkit.exercises.shell.supervisor import Call, Reply, Supervisor

Accident = Literal["none", "program fails", "cancel", "out of time", "work folder is full"]
KILL_WAIT = 30.0  # Slurm's default for the seconds between TERM and KILL


class Failure(Exception):
    """A stand-in raises this to print an error message, and end with an exit code."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass
class Scene:
    """What the exercise has set up, and what has happened so far."""

    box: Box
    allocation: Allocation | None  # None is the login node
    time_limit: float = 3600.0
    programs: Sequence[str] = ()
    inputs: Sequence[str] = ()
    results: Sequence[str] = ()
    modules: Mapping[str, Sequence[str]] | None = None
    accident: Accident = "none"
    away_hosts: Sequence[str] = ()
    away_folder: str = ""  # only those hosts can see it
    run: ScriptRun = field(default_factory=ScriptRun)
    supervisor: Supervisor = field(default_factory=Supervisor)
    root: int = 0  # the process that starts the script, as slurmstepd would
    sleeps: int = 0
    busy: dict[int, Step] = field(default_factory=dict)  # the running steps, by launcher's process
    listening: dict[int, bool] = field(default_factory=dict)  # whether each program has had USR1

    @property
    def now(self) -> float:
        """The seconds since the job began."""
        return self.supervisor.now

    def begin_job(self) -> None:
        """Forget the job before, which is the last task of an array."""
        self.supervisor.restart_clock()
        self.sleeps = 0

    def node_of(self, call: Call) -> str:
        """The computer on which a stand-in was called."""
        return call.environment.get("LABKIT_NODE", "login")

    def step_of(self, call: Call) -> Step | None:
        """The step in which a stand-in was called, if any."""
        steps = {str(number): step for number, step in enumerate(self.run.steps)}
        return steps.get(call.environment.get("SLURM_STEP_ID", ""))

    def below(self, ancestor: int, generations: int = 50) -> list[int]:
        """The processes that descend from this one, with the nearest first."""
        processes, found, parents = self.supervisor.processes(), [], [ancestor]
        for _ in range(generations):
            parents = [pid for pid, process in processes.items() if process.parent in parents]
            found += parents
        return found

    def signal(self, pid: int, number: int) -> bool:
        """Signal a process of the script, and return whether there is one with that id."""
        if number == signal.SIGUSR1 and pid in self.listening:
            self.listening[pid] = True
            return True
        if number and pid in self.busy:  # a launcher passes a signal on to its tasks
            for task in self.below(pid):
                self.signal(task, number)
            return True
        return pid != self.root and self.supervisor.send_signal(pid, number)

    def signal_all(self, number: int) -> None:
        """Signal every process of the job, beginning with the script."""
        processes = self.supervisor.processes()
        spared = {self.root, processes[self.root].parent} if self.root in processes else set()
        for pid in dict.fromkeys([*self.below(self.root), *processes]):
            if pid not in spared:
                self.supervisor.send_signal(pid, number)

    def cancel(self) -> Reply:
        """End the job as Slurm does: with TERM, and a little later with KILL."""
        self.signal_all(signal.SIGTERM)
        yield KILL_WAIT
        self.signal_all(signal.SIGKILL)
        return 0

    @contextmanager
    def on_host(self, host: str) -> Iterator[None]:
        """Let the script see the folder that only this host has, if it has one."""
        hidden, folder = self.box.path("/away"), self.box.path(self.away_folder)
        shown = host in self.away_hosts and hidden.exists() and not os.path.lexists(folder)
        if shown:
            hidden.rename(folder)
        try:
            yield
        finally:
            if shown and folder.is_dir():
                folder.rename(hidden)


def say(text: str) -> str:
    """The bash that prints a text in one write, as a program in C would.

    bash's own printf writes line by line. A reader such as `head` could then leave in between, and
    `set -o pipefail` would fail the script by chance.
    """
    printf = "/usr/bin/printf" if "\n" in text else "printf"
    return f"{printf} '%s\\n' {shlex.quote(text)}"


def hand_over(*command: str) -> Reply:
    """Replace the stand-in with a real program."""
    return (yield f"exec {shlex.join(command)} 9<&-")


def with_variables(variables: Mapping[str, str], unset: Sequence[str] = ()) -> str:
    """The words that give a command these changes to its environment."""
    changes = [f"{name}={value}" for name, value in variables.items()]
    return shlex.join(["/usr/bin/env", *(f"--unset={name}" for name in unset), "--", *changes])
