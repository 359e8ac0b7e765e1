"""labkit serve."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.jupyter import run_to_its_end
from labkit.cli.lessons import copy_and_update
from labkit.cli.terminal import reporting_errors, say


def serve(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...")],
    lessons: Annotated[
        Path | None, typer.Option(metavar="DIR", help="First copy or update the lessons there.")
    ] = None,
) -> None:
    """Run a command, such as a hub's Jupyter server. When it ends, stop the practice cluster."""
    if lessons:
        copy_and_update(lessons, "untouched")
    with reporting_errors():
        try:
            exit_status = run_to_its_end(command, Path(), dict(os.environ))
        finally:
            if any(practice.status().daemons.values()):
                practice.down()
                say("The practice cluster is stopped. Any jobs that it still had are cancelled.")
    raise typer.Exit(exit_status)
