"""labkit cluster up, down, status and env."""

import shlex
from dataclasses import asdict
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.terminal import JsonOption, print_json, print_table, reporting_errors, say
from labkit.model.site_choice import START_PRACTICE
from labkit.practice import config, programs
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
        status = practice.down()
    say("The practice cluster is stopped.")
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
    as_json: JsonOption = False,
) -> None:
    """Print the settings for plain sbatch. Use: eval "$(labkit cluster env)"."""
    with reporting_errors(as_json):
        variables = practice.environment(force)
    if as_json:
        print_json({"running": True, "environment": variables})
        return
    if others := set_for_another_cluster():
        print(f"unset {shlex.join(others)}")
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
    if init := config.module_init():
        print(f". {shlex.quote(str(init))}")
