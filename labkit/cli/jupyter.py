"""Run JupyterLab until its user ends it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from labkit.cli.terminal import say
from labkit.errors import BadInput
from labkit.schedulers.job_variables import job_around_us


def run_jupyterlab(page: Path, environment: dict[str, str], options: list[str]) -> int:
    """Run JupyterLab in the folder of `page`, open that notebook, and return the exit status."""
    address = f"/lab/tree/{page.name}" if page.exists() else "/lab"
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url={address}"]
    if os.name == "posix" and os.getuid() == 0:
        command.append("--allow-root")
    if not job_around_us():
        say("Starting JupyterLab. If no page opens, copy the http:// address into your browser.")
    say("To end it, press Ctrl-C twice here, or choose File > Shut Down.")
    # On Windows, Python would otherwise write a lesson's files in an old local encoding.
    status = run_to_its_end([*command, *options], page.parent, {"PYTHONUTF8": "1"} | environment)
    return int(status not in (0, 128 + signal.SIGTERM, 128 + signal.SIGINT))


def run_to_its_end(command: list[str], folder: Path, environment: dict[str, str]) -> int:
    """Run a program, and return its exit status. We stay to tidy up, however it is ended."""
    try:
        program = subprocess.Popen(command, cwd=folder, env=environment)
    except OSError as error:
        raise BadInput(f"Cannot start {command[0]!r}: {error.strerror}. Check its name.") from None
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(dir(signal)):  # Windows has no SIGHUP
        signal.signal(getattr(signal, name), lambda *_: program.terminate())
    if sys.stdin.isatty():  # there Ctrl-C reaches the program by itself, which may ask first
        signal.signal(signal.SIGINT, lambda *_: None)
    status = program.wait()
    return 128 - status if status < 0 else status
