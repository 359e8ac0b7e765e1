"""labkit init and labkit lab."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.in_a_job import tunnel
from labkit.cli.login import ask_for_the_user, log_in
from labkit.cli.terminal import SiteOption, reporting_errors, say
from labkit.cluster import connect
from labkit.course.student_copies import START_PAGE, copy_lessons
from labkit.errors import BadInput, LabkitError
from labkit.model.site import ON_THE_SITE, load_site
from labkit.model.site_choice import PRACTICE_SITES, chosen_site, named_site
from labkit.practice import modules, programs
from labkit.schedulers.job_variables import job_around_us, without_the_job

DEFAULT_FOLDER = "my-lessons"


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Your work folder.")]) -> None:
    """Copy the lessons into DIR. A file that is already there is never overwritten."""
    with reporting_errors():
        copied, kept = copy_lessons(folder)
    print(f"Lessons in {folder}: {len(copied)} copied, {len(kept)} already there.", flush=True)


def lab(
    context: typer.Context,
    folder: Annotated[
        str, typer.Argument(metavar="[DIR]", help="Your work folder.")
    ] = DEFAULT_FOLDER,
    site: SiteOption = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    here: Annotated[
        bool, typer.Option("--here", help="This is the site's login node, so use no SSH.")
    ] = False,
) -> None:
    """Copy the lessons, make the site ready and open JupyterLab.

    Other options, such as --port=9999, go to JupyterLab. Put them after DIR.
    """
    if folder.startswith("-"):  # no DIR was given, so JupyterLab's first option took its place
        context.args.insert(0, folder)
        folder = DEFAULT_FOLDER
    if no_browser:
        context.args.append("--no-browser")
    init(Path(folder))
    with reporting_errors():
        _refuse_to_guess_on_a_cluster(site)
        choice = chosen_site(site)
        ours_to_stop = choice in PRACTICE_SITES and not practice.status().running
        login_node = None if choice in PRACTICE_SITES else load_site(choice).host
        if here or job_around_us():
            os.environ[ON_THE_SITE] = "1"
        environment = os.environ | _make_ready(choice)
        terminals = {"shell_command": _terminal_command(choice)}
        options = [f"--ServerApp.terminado_settings={terminals!r}", *context.args]
        if job_around_us():
            ours, token, steps = tunnel(login_node, is_practice=choice in PRACTICE_SITES)
            environment, options = without_the_job(environment) | token, [*ours, *options]
            say(steps)
        try:
            exit_status = _run_jupyterlab(Path(folder), environment, options)
        finally:
            if ours_to_stop:
                _stop_unless_busy()
    raise typer.Exit(exit_status)


def _refuse_to_guess_on_a_cluster(site: str | None) -> None:
    if not named_site(site) and (sbatch := programs.real_site_sbatch()):
        raise BadInput(
            f"This machine belongs to a real cluster ({sbatch}). Name its site file with --site, "
            "or draft one with `labkit site init`. For a practice cluster here: --site practice"
        )


def _types_practice_commands(choice: str) -> bool:
    """Whether plain `sbatch` and `module` in JupyterLab should be the practice cluster's."""
    return choice in PRACTICE_SITES and not programs.real_site_sbatch()


def _terminal_command(choice: str) -> list[str]:
    # Left to itself Jupyter may open login shells, and Debian's would reset our PATH.
    shell = os.environ.get("SHELL") or "bash"
    return modules.terminal_command(shell) if _types_practice_commands(choice) else [shell]


def _make_ready(choice: str) -> dict[str, str]:
    """Start or reach the site, and return the variables for kernels and terminals."""
    if choice in PRACTICE_SITES:
        practice.up(say)
        if not _types_practice_commands(choice):
            return {"LABKIT_SITE": choice}
        return practice.environment() | modules.exported_functions() | {"LABKIT_SITE": choice}
    if (site := load_site(choice)).host and sys.stdin.isatty():
        ask_for_the_user(site)
        say(log_in(connect(choice).site))
    connect(choice).hardware()  # fail here, in the terminal, rather than in the first lesson
    file = Path(choice).expanduser()
    return {"LABKIT_SITE": str(file.resolve()) if file.is_file() else choice}


def _run_jupyterlab(folder: Path, environment: dict[str, str], options: list[str]) -> int:
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{START_PAGE}"]
    if os.name == "posix" and os.getuid() == 0:
        command.append("--allow-root")
    if not job_around_us():
        say("Starting JupyterLab. If no page opens, copy the http:// address into your browser.")
    say("To end it, press Ctrl-C twice here, or choose File > Shut Down.")
    jupyter = subprocess.Popen([*command, *options], cwd=folder, env=environment)
    # Ctrl-C reaches JupyterLab by itself. We stay to tidy up after it, however it is ended.
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: jupyter.terminate())
    return 0 if jupyter.wait() in (0, -signal.SIGTERM, -signal.SIGINT) else 1


def _stop_unless_busy() -> None:
    with suppress(LabkitError):  # a cluster that cannot answer has no work worth keeping
        if connect("practice").jobs():
            say("Your jobs are still running. Stop the practice cluster later: labkit cluster down")
            return
    practice.down()
    say("The practice cluster is stopped.")
