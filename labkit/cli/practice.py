"""labkit cluster up, down, status and env."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import psutil
import typer

from labkit import practice
from labkit.cli.terminal import JsonOption, print_json, print_table, reporting_errors, say
from labkit.model.site_choice import START_PRACTICE
from labkit.practice import config, programs
from labkit.practice.control import may_have_jobs
from labkit.practice.state import State
from labkit.schedulers.job_variables import set_for_another_cluster

app = typer.Typer(help="The practice cluster: real Slurm on this machine.", no_args_is_help=True)


@app.command()
def up(as_json: JsonOption = False) -> None:
    """Start the practice cluster, or whichever part of it has stopped."""
    with reporting_errors(as_json):
        status = practice.up(say)
    if sbatch := programs.real_site_sbatch():
        say(f"Plain `sbatch` is still the real cluster's ({sbatch}).")
    else:
        say('To type Slurm\'s own commands in this terminal: eval "$(labkit cluster env)"')
    if as_json:
        print_json(asdict(status))


@app.command()
def down(as_json: JsonOption = False) -> None:
    """Cancel its jobs and stop it. Your files and the accounting are kept."""
    with reporting_errors(as_json):
        had_jobs = may_have_jobs()
        status = practice.down()
    say("The practice cluster is stopped." + " Any jobs that it had are cancelled." * had_jobs)
    if as_json:
        print_json(asdict(status))


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show its daemons. The exit status is 1 unless all of them run."""
    with reporting_errors(as_json):
        status = practice.status()
    if as_json:
        print_json(asdict(status))
    elif any(status.daemons.values()):
        rows = [(n, pid or "stopped", status.ports.get(n, "")) for n, pid in status.daemons.items()]
        print_table(["DAEMON", "PROCESS", "PORT"], rows)
        print(f"GPU: {'SIMULATED' if status.simulated_gpu else 'real'}. Files: {status.folder}")
    if not status.running:
        say(f"The practice cluster is not running. {START_PRACTICE}")
        raise typer.Exit(1)


@app.command()
def env(
    force: Annotated[
        bool, typer.Option("--force", help="Even if that hides a real cluster's Slurm.")
    ] = False,
    shell: Annotated[
        str | None, typer.Option(metavar="bash|fish", help="By default the one that asks.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the settings for plain sbatch. Use: eval "$(labkit cluster env)"."""
    with reporting_errors(as_json):
        variables = practice.environment(force)
    if as_json:
        print_json({"running": True, "environment": variables})
        return
    is_fish = (shell or psutil.Process(os.getppid()).name()).lstrip("-") == "fish"
    print(*(_for_fish if is_fish else _for_bash)(variables["PATH"]), sep="\n")


def _for_bash(path: str) -> Iterator[str]:
    if others := set_for_another_cluster():
        yield f"unset {shlex.join(others)}"
    yield f"export PATH={shlex.quote(path)}"
    if init := config.module_init():
        yield f". {shlex.quote(str(init))}"


def _for_fish(path: str) -> Iterator[str]:
    """Each line ends in a semicolon, because fish's `eval (...)` joins them."""

    def quote(text: object) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", str(text)) + "'"

    yield from (f"set -e {quote(name)};" for name in set_for_another_cluster())
    yield f"set -gx PATH {' '.join(map(quote, path.split(os.pathsep)))};"
    if programs.has_modules():
        link = State.load().link
        yield f"set -gx MODULEPATH {link}/modulefiles;"
        yield f"function module; {link}/bin/modulecmd fish $argv | source; end;"
