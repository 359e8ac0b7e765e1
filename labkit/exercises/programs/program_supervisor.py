"""Run one command on a student's program, in a new folder, and report what it did.

program_runner.py starts this file, in the sandbox if there is one. The task is a line of JSON on
standard input, and the report is JSON on standard output. If the input closes, the command is
ended, so nothing outlives an Interrupt or a dead kernel. It imports none of labkit, to start fast.
"""

import ctypes
import json
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

WORK, STREAMS = Path("work").absolute(), Path("streams").absolute()
PR_SET_CHILD_SUBREAPER = 36
SECONDS_FOR_THE_OTHERS = 2  # after one rank has failed, since they may be about to print why

# mpiexec fails on a long input, mixes the ranks' output with its own, and reports a crash as it
# does an exit. So each rank gets streams of its own, and notes its status. Then it waits, because
# mpiexec would kill the other ranks at a moment that differs from run to run.
EACH_RANK = """
rank=${PMI_RANK:-$OMPI_COMM_WORLD_RANK} input=/dev/null
[ "$rank" != 0 ] || input=$0/in
"$@" <"$input" >"$0/out.$rank" 2>"$0/err.$rank"
echo $? >"$0/status.$rank"
exec sleep 100000
"""


def prepare_this_process(user: int | None) -> None:
    """Switch to `user`, if there is one, and adopt any process that loses its parent."""
    if sys.platform == "linux":
        with suppress(OSError):  # if the machine runs out of memory, Linux should end these first
            Path("/proc/self/oom_score_adj").write_text("1000")
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)


def avoid_spaces() -> None:
    """Reach Python's environment through a link, if its path has a space. mpicc fails on one."""
    if " " in sys.prefix:
        (link := Path("environment").absolute()).symlink_to(sys.prefix)
        # What mpicc builds looks for MPI under the link, and the next command has another.
        for name, folder in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")):
            os.environ[name] = f"{link / folder}:{os.environ.get(name, '')}".rstrip(":")


def lay_out(task: dict[str, Any]) -> None:
    """Write the command's files and its standard input."""
    WORK.mkdir()
    STREAMS.mkdir()
    (STREAMS / "in").write_bytes(bytes.fromhex(task["stdin"]))
    for name, (content, is_executable) in task["files"].items():
        (WORK / name).parent.mkdir(parents=True, exist_ok=True)
        (WORK / name).write_bytes(bytes.fromhex(content))
        (WORK / name).chmod(0o755 if is_executable else 0o644)


def apply_limits(limits: dict[str, list[int]]) -> None:
    for name, (soft, hard) in limits.items():
        with suppress(ValueError):  # the user's own limit is lower already
            resource.setrlimit(getattr(resource, name), (soft, hard))


def start(command: list[str], task: dict[str, Any]) -> "subprocess.Popen[bytes]":
    """Start the command. Under mpiexec, the streams that it gets here are mpiexec's own."""
    name = "launcher" if task["ranks"] else "0"
    with (
        Path(os.devnull if task["ranks"] else STREAMS / "in").open("rb") as stdin,
        (STREAMS / f"out.{name}").open("wb") as stdout,
        (STREAMS / f"err.{name}").open("wb") as stderr,
    ):
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env=os.environ | task["environment"],
            start_new_session=True,
            preexec_fn=partial(apply_limits, task["limits"]),
        )


def rank_statuses(ranks: int) -> dict[int, int]:
    """Return the exit status of each rank that has ended. A signal's number is negative."""
    found = {}
    for rank in range(ranks):
        with suppress(OSError, ValueError):
            status = int((STREAMS / f"status.{rank}").read_bytes())
            found[rank] = 128 - status if status - 128 in signal.valid_signals() else status
    return found


def watch(process: "subprocess.Popen[bytes]", task: dict[str, Any]) -> dict[str, Any]:
    """Wait until the command ends or must be stopped, and say which."""
    deadline = time.monotonic() + task["clock"]
    while True:
        is_late = time.monotonic() > deadline or select.select([sys.stdin], [], [], 0.01)[0]
        status, ended = process.poll(), rank_statuses(task["ranks"])
        if sum(file.stat().st_size for file in STREAMS.glob("[oe]*")) > task["most_output"]:
            return {"limit": "output"}
        running = sorted(set(range(task["ranks"])) - set(ended))
        is_over = status is not None or (ended and not running)
        # A crash comes first, because it is the likely cause of another rank's failure.
        if failed := sorted((code > 0, rank) for rank, code in ended.items() if code):
            if is_over or is_late:
                return {"status": ended[failed[0][1]], "ranks": [failed[0][1]]}
            deadline = min(deadline, time.monotonic() + SECONDS_FOR_THE_OTHERS)
        elif is_over:
            return {"status": status or 0}
        elif is_late:
            return {"limit": "clock", "ranks": running}


def end_descendants() -> None:
    """Kill all that the command started, even what keeps on starting more."""
    with suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()


def printed(stream: str, task: dict[str, Any]) -> str:
    """Return what the ranks printed on a stream, one rank after the other."""
    content = b""
    for rank in [*range(task["ranks"] or 1), *(["launcher"] if stream == "err" else [])]:
        with suppress(OSError), (STREAMS / f"{stream}.{rank}").open("rb") as file:
            content += file.read(task["most_output"] - len(content))
    return content.decode(errors="replace")


def written_files(task: dict[str, Any]) -> dict[str, Any]:
    """Report the files that the command made or changed, unless they are too many or too large."""
    paths = [Path(folder, name) for folder, _, names in os.walk(WORK) for name in names]
    room, found = task["most_written"], {}
    for path in paths:
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                name, content = str(path.relative_to(WORK)), path.read_bytes().hex()
                if content != task["files"].get(name, [None])[0]:
                    found[name] = [content, os.access(path, os.X_OK)]
                    room -= len(content) // 2
        if room < 0 or len(found) > task["most_files"]:
            return {"limit": "files"}
    return {"files": found}


def supervise(task: dict[str, Any]) -> dict[str, Any]:
    """Carry out the task, and return the report."""
    prepare_this_process(task["user"])
    avoid_spaces()
    lay_out(task)
    os.chdir(WORK)
    program, *arguments = task["command"]
    command = [sys.executable if program in ("python", "python3") else program, *arguments]
    if not shutil.which(command[0]):
        return {"missing": "command"}
    if task["ranks"]:
        if not shutil.which("mpiexec"):
            return {"missing": "mpiexec"}
        launcher = ["mpiexec", "-n", str(task["ranks"]), "/bin/sh", "-c", EACH_RANK, str(STREAMS)]
        command = [*launcher, *command]
    try:
        report = watch(start(command, task), task)
    finally:
        end_descendants()
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss  # it shows a brief peak too
    if sys.platform == "linux" and largest * 1024 > task["memory"]:
        report = {"limit": "memory"}
    errors = printed("err", task).replace(f"{WORK}/", "")  # a traceback names the throwaway folder
    streams = {"stdout": printed("out", task), "stderr": errors}
    return report | streams | written_files(task)


if __name__ == "__main__":
    json.dump(supervise(json.loads(sys.stdin.readline())), sys.stdout)
