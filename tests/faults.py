"""Ways to make things go wrong for real, which work for root and for an ordinary user."""

import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

import labkit
from labkit import Job
from tests.tools import need
from tests.waiting import eventually

LABKIT = (sys.executable, "-m", "labkit")
BAD_DISKS = {"full": "No space left on device", "read-only": "Read-only file system"}


def on_a_bad_disk(kind, folder, *command, free=0):
    """Run a command in a mount namespace where `folder` is read-only, or has `free` bytes left."""
    need("bubblewrap")
    everything = ["bwrap", "--dev-bind", "/", "/", "--chdir", Path.cwd()]
    options = {"capture_output": True, "text": True, "timeout": 120}
    if kind == "read-only":
        return subprocess.run([*everything, "--ro-bind", folder, folder, *command], **options)
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, f"{copy}/before", symlinks=True)
        disk, outside = shlex.quote(str(folder)), shlex.quote(copy)
        script = f"""cp -a {outside}/before/. {disk} || exit 99
            cat /dev/zero >{disk}/.ballast 2>/dev/null; truncate -s -{free} {disk}/.ballast
            "$@"; status=$?
            rm {disk}/.ballast; cp -a {disk} {outside}/after; exit $status"""
        small_disk = ["--size", str(4 * 2**20), "--tmpfs", folder]
        result = subprocess.run(
            [*everything, *small_disk, "sh", "-c", script, "sh", *command], **options
        )
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        shutil.copytree(f"{copy}/after", folder, symlinks=True, dirs_exist_ok=True)
    return result


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@contextmanager
def in_a_terminal(*command, **options):
    """In a process group of its own, as a shell starts it."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def stopped_cleanly(process):
    """What it printed, once Ctrl-C has ended it."""
    said = process.communicate(timeout=120)[0]
    assert (process.returncode, "Traceback" in said) == (130, False), said
    return said


class Gate:
    """Shell lines at which a stand-in stops until the test lets it go on."""

    def __init__(self, folder):
        self._reached, self._open = folder / "reached", folder / "open"
        reached, is_open = (shlex.quote(str(file)) for file in (self._reached, self._open))
        self.lines = f"touch {reached}; until [ -e {is_open} ]; do sleep 0.05; done"

    def wait(self):
        eventually(self._reached.exists)

    def open(self):
        self._open.touch()


def kill(*pids):
    victims = [psutil.Process(pid) for pid in pids]
    for victim in victims:
        victim.kill()
    eventually(lambda: all(map(is_gone, victims)))


def is_gone(process):
    try:
        zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        return zombie or not process.is_running()
    except psutil.NoSuchProcess:
        return True


def works():
    remote = labkit.connect("practice-ssh")
    run = remote.submit(Job("echo fine", nodes=2, tasks=2)).wait(timeout=120)
    return run.output() == "fine\nfine\n" and run.accounting().state == "COMPLETED"
