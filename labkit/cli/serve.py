"""labkit serve."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.jupyter import run_to_its_end
from labkit.cli.lessons import copy_and_update
from labkit.cli.terminal import reporting_errors, say
from labkit.practice import config, programs


def serve(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...")],
    lessons: Annotated[
        Path | None, typer.Option(metavar="DIR", help="First copy or update the lessons there.")
    ] = None,
) -> None:
    """Run a command, such as a hub's Jupyter server. When it ends, stop the practice cluster."""
    if lessons:
        copy_and_update(lessons, "untouched")
    environment = dict(os.environ)
    if not programs.real_site_sbatch():  # plain sbatch then works once a lesson starts the cluster
        environment["PATH"] = os.pathsep.join([*config.path_folders(), *os.get_exec_path()])
    with reporting_errors():
        try:
            exit_status = run_to_its_end(command, Path(), environment)
        finally:
            if any(practice.status().daemons.values()):
                practice.down()
                say("The practice cluster is stopped. Any jobs that it still had are cancelled.")
    raise typer.Exit(exit_status)
