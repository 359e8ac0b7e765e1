"""Run JupyterLab until its user ends it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from labkit.cli.terminal import say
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
    jupyter = subprocess.Popen([*command, *options], cwd=page.parent, env=environment)
    # Ctrl-C reaches JupyterLab by itself. We stay to tidy up after it, however it is ended.
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: jupyter.terminate())
    return 0 if jupyter.wait() in (0, -signal.SIGTERM, -signal.SIGINT) else 1
