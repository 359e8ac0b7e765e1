"""Start and end the practice cluster's processes.

A process is always ended by its id, never by its name, so that no other program is affected.
"""

import os
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import psutil

from labkit.practice.config import MARK
from labkit.practice.state import Started, State, practice_folder


def wait_until(ready: Callable[[], bool], seconds: float, pause: float = 0.03) -> bool:
    """Call `ready` until it returns true, for at most `seconds`. Return whether it did."""
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def _birth(pid: int) -> str:
    """Return when a process started, as the boot's id and a clock tick, or "" if it has ended.

    The time of day would not do, because it jumps when a laptop wakes.
    """
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return ""
    state, threads, tick = fields[0], int(fields[17]), int(fields[19])
    if state == b"Z" and threads <= 1:  # until its last thread is gone, it holds its ports
        return ""
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{tick}"


def _identify(pid: int) -> Started:
    return Started(pid=pid, birth=_birth(pid))


def is_alive(process: Started | None) -> bool:
    """Return whether this very process is running, and not a later one with the same id."""
    return process is not None and process.birth != "" and _birth(process.pid) == process.birth


def start(
    command: list[str],
    environment: dict[str, str],
    log: Path,
    record: Callable[[Started], None] = lambda started: None,
) -> Started:
    """Start a program in the background, with its output going to `log`.

    The program waits until `record` has saved its id. So even if labkit is killed at this moment,
    no process is left running that `labkit cluster down` does not know about.
    """
    gate = ["/bin/sh", "-c", 'read -r _ && exec "$@" </dev/null', "sh"]
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*gate, *command],
            env=environment,
            cwd=practice_folder(),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C in this terminal is not meant for the daemon
        )
    with suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as go:
        started = _identify(process.pid)
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
        record(started)
        go.write(b"\n")
    return started


def stop(processes: list[Started], patience: float = 10, with_children: bool = True) -> None:
    """Ask processes to end. After `patience` seconds, kill what is left, and their children."""
    living = [process for process in processes if is_alive(process)]
    family = living + [child for parent in living if with_children for child in _children(parent)]
    _signal(living, psutil.Process.terminate)
    wait_until(lambda: not any(map(is_alive, living)), patience)
    _signal(family, psutil.Process.kill)
    wait_until(lambda: not any(map(is_alive, family)), 5)


def wait_until_collected(ended: list[Started]) -> None:
    """Wait briefly until ended processes have left the process table.

    One stays in `ps` until init collects its exit status, which some inits do only slowly.
    """

    def listed(process: Started) -> bool:
        return psutil.pid_exists(process.pid) and not _birth(process.pid)

    wait_until(lambda: not any(map(listed, ended)), 3)


def _children(process: Started) -> list[Started]:
    try:
        return [_identify(c.pid) for c in psutil.Process(process.pid).children(recursive=True)]
    except psutil.Error:
        return []


def _signal(processes: list[Started], send: Callable[[psutil.Process], None]) -> None:
    for process in filter(is_alive, processes):
        with suppress(psutil.Error):
            send(psutil.Process(process.pid))


def strays(state: State) -> list[Started]:
    """Return the job steps, job programs and logins, all of which can outlive the daemons."""
    found = {*_step_daemons(), *_marked(state)} - {os.getpid()}
    return [_identify(pid) for pid in found]


def _step_daemons() -> Iterator[int]:
    """Yield the process id of each slurmstepd, the program that runs one step of a job."""
    # Each slurmstepd listens on a socket in its node's folder, and Linux tells us who listens.
    for file in practice_folder().glob("spool/*/*"):
        if not file.is_socket():
            continue
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
            line.settimeout(1)
            handle = os.open(file, os.O_PATH)  # its own path may be too long for connect()
            try:
                line.connect(f"/proc/self/fd/{handle}")
            finally:
                os.close(handle)
            credentials = line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            yield struct.unpack("3i", credentials)[0]


def _marked(state: State) -> Iterator[int]:
    """Yield the id of each process whose environment says that it belongs to this cluster."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == str(state.scratch):
                yield process.pid
