"""The `labkit` command."""

import io
import sys
from typing import cast

import typer

from labkit.cli import (
    advice,
    doctor,
    grading,
    jobs,
    lessons,
    login,
    memory,
    pi,
    practice,
    runs,
    sites,
    uninstall,
    views,
)

app = typer.Typer(
    help="A first course in cluster computing, with real Slurm on your laptop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(lessons.init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    lessons.lab
)
app.add_typer(practice.app, name="cluster")
for command in (
    *(jobs.hardware, jobs.submit, jobs.jobs, jobs.cancel, pi.pi),
    *(advice.check, advice.explain, advice.report, memory.estimate, memory.watch_memory),
):
    app.command()(command)
app.command("right-size")(memory.right_size_script)
app.command()(views.dashboard)
app.command("map")(views.cluster_map)
app.command(context_settings={"ignore_unknown_options": True})(runs.run)
app.command()(runs.wait)
app.add_typer(sites.app, name="site")
app.command()(login.login)
app.command()(doctor.doctor)
app.command()(grading.grade)
app.command()(grading.handout)
app.command()(grading.gradescope)
app.command()(uninstall.uninstall)


def main() -> None:
    # Logs and job names may hold letters that the terminal's character set lacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    app(prog_name="labkit")
