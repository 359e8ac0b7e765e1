"""The `labkit` command. Each subcommand is a function in one of this folder's files."""

import importlib
import io
import os
import sys
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

# Each subcommand's file, and its name there. Only the file that is needed gets loaded, so that
# `labkit check` does not wait for the grader.
_COMMANDS = {
    "init": "lessons.init",
    "lab": "lessons.lab",
    "update": "lessons.update",
    "serve": "serve.serve",
    "hardware": "jobs.hardware",
    "submit": "jobs.submit",
    "jobs": "jobs.jobs",
    "cancel": "jobs.cancel",
    "pi": "pi.pi",
    "check": "check.check",
    "explain": "advice.explain",
    "report": "advice.report",
    "estimate": "memory.estimate",
    "watch-memory": "memory.watch_memory",
    "right-size": "memory.right_size_script",
    "dashboard": "views.dashboard",
    "map": "views.cluster_map",
    "run": "runs.run",
    "wait": "runs.wait",
    "login": "login.login",
    "doctor": "doctor.doctor",
    "new-course": "authoring.new_course",
    "new-lesson": "authoring.new_lesson",
    "course": "authoring.prove_course",
    "grade": "grading.grade",
    "mark": "mark.mark",
    "handout": "grading.handout",
    "website": "authoring.website",
    "gradescope": "grading.gradescope",
    "uninstall": "uninstall.uninstall",
    "cluster": "practice.app",
    "site": "sites.app",
}
# These read or pass on options that Typer does not know.
_CONTEXT_SETTINGS = {
    "lab": {"allow_extra_args": True, "ignore_unknown_options": True},
    "mark": {"allow_extra_args": True, "ignore_unknown_options": True},
    "serve": {"allow_interspersed_args": False},
    "run": {"ignore_unknown_options": True},
}
_STYLE: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}


class _LazyCommands(TyperGroup):
    """A group of subcommands that loads each when it is first asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # For a misspelt name, load them all: Typer then suggests the nearest.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.commands[name] = _load(name)
        return self.commands.get(cmd_name)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # Typer does not export its error for an unknown option
            if getattr(error, "option_name", None) == "--debug":
                ctx.fail(f"Put --debug first: labkit --debug {ctx.invoked_subcommand} ...")
            raise


def _load(name: str) -> Any:
    file, _, attribute = _COMMANDS[name].partition(".")
    found = getattr(importlib.import_module(f"labkit.cli.{file}"), attribute)
    holder = typer.Typer(**_STYLE)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name, context_settings=_CONTEXT_SETTINGS.get(name))(found)
    return typer.main.get_group(holder).commands[name]


app = typer.Typer(cls=_LazyCommands, no_args_is_help=True, pretty_exceptions_enable=False, **_STYLE)


@app.callback()
def _before_any_command(
    debug: Annotated[
        bool, typer.Option("--debug", help="Print each command sent to a site, and its raw reply.")
    ] = False,
) -> None:
    """A first course in cluster computing, with real Slurm on your laptop."""
    if debug:  # as a variable, it also reaches the notebooks that `labkit lab` opens
        os.environ["LABKIT_DEBUG"] = "1"


def main() -> None:
    """Run the command that `sys.argv` names."""
    # Logs and job names may hold letters that the terminal's character set lacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    app(prog_name="labkit")
