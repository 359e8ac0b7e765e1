"""Run the `labkit` command, in a process of its own or in this one, and run `make`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from labkit.cli import app
from labkit.cluster import session_of

ROOT = Path(__file__).parent.parent


def run_labkit(*arguments, **variables):
    command = [sys.executable, "-m", "labkit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def run_here(*arguments):
    """In this process, which saves a second of starting up."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


def before_each_command(cluster, monkeypatch, lines):
    """Run lines of bash before all that labkit sends to the site, as to make a command fail."""
    connection = session_of(cluster).connection
    run = connection.run
    monkeypatch.setattr(
        connection, "run", lambda commands, *a, **k: run(f"{lines}\n{commands}", *a, **k)
    )


def json_here(*arguments, status=0):
    result = run_here(*arguments, "--json")
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def labkit_json(*arguments, exit_status=0, **variables):
    result = run_labkit(*arguments, "--json", **variables)
    assert result.returncode == exit_status, result.stderr
    return json.loads(result.stdout)


def make(*arguments, folder=ROOT):
    """The environment counts as built, whichever one is running the tests."""
    built = ["--old-file=.venv/.course", "--old-file=.venv/.tools", f"RUN='{sys.executable}'"]
    command = ["make", *built, "ARGS=", *arguments]
    variables = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env=variables)
