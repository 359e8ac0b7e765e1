"""Two ways to run the `labkit` command."""

import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from labkit.cli import app


def run_labkit(*arguments, **variables):
    command = [sys.executable, "-m", "labkit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def run_here(*arguments):
    """In this process, which saves a second of starting up."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


def json_here(*arguments, status=0):
    result = run_here(*arguments, "--json")
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)
