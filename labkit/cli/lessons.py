"""labkit init, labkit update and labkit lab."""

import os
import shlex
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.in_a_job import tunnel
from labkit.cli.jupyter import run_jupyterlab
from labkit.cli.login import ask_for_the_user, log_in
from labkit.cli.terminal import SiteOption, reporting_errors, say
from labkit.cluster import connect
from labkit.course.editions import EARLIER
from labkit.course.loading import COURSE_FILE, START_PAGE
from labkit.course.student_copies import Reach, bring_up_to_date
from labkit.errors import BadInput, LabkitError, LoginNeeded
from labkit.model.site import ON_THE_SITE, load_site
from labkit.model.site_choice import PRACTICE_SITES, chosen_site, named_site
from labkit.practice import modules, programs
from labkit.schedulers.job_variables import (
    job_around_us,
    set_for_another_cluster,
    without_the_job,
)
from labkit.text import printable

DEFAULT_FOLDER = "my-lessons"
_IF_IT_IS_OPEN = """If one is open in JupyterLab, choose File > Reload Notebook from Disk.
If it has unsaved work, first save it, choose Overwrite, and update again."""


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Your work folder.")]) -> None:
    """Copy the lessons into DIR. A file that is already there is never overwritten."""
    copy_and_update(folder, "none")


def update(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="Your work folder. By default my-lessons, or else this one."
        ),
    ] = None,
) -> None:
    """Bring the lessons in DIR up to date. Your answers, your own cells and your outputs stay."""
    folder = folder or Path(DEFAULT_FOLDER if Path(DEFAULT_FOLDER).is_dir() else ".")
    with reporting_errors():
        if Path(COURSE_FILE).exists() and not (folder / COURSE_FILE).exists():
            raise BadInput(
                f"An update brings the installed lessons, and not those of {COURSE_FILE} in this "
                "folder. To try your own, unpack a new handout, and run `make update` there."
            )
        if not any(folder.glob("[0-9][0-9]_*.ipynb")):
            raise BadInput(
                f"There are no lessons in {str(folder)!r}. Name the folder that has yours, as in "
                "`labkit update ../my-lessons` or `make update DIR=../my-lessons`."
            )
    if not copy_and_update(folder, "all"):
        raise typer.Exit(1)


def copy_and_update(folder: Path, reach: Reach) -> bool:
    """Say what happens to each file as it happens. Return whether none had to be left alone."""
    if (folder / COURSE_FILE).exists():
        print(printable(f"{folder} holds a course file, so no lessons are copied into it."))
        return True
    names = defaultdict(list)
    with reporting_errors():
        for change in bring_up_to_date(folder, reach):
            names[change.outcome].append(change.name)
            is_news = change.outcome == "copied" and reach == "all"
            if is_news or change.outcome in ("updated", "left alone"):
                said = f"{change.name}: {change.outcome}. {change.details}".strip()
                print(printable(said.replace("\n", "\n    ")), flush=True)
    copied = len(names["copied"])
    there = sum(map(len, names.values())) - copied
    lines = [f"Lessons in {folder}: {copied} copied, {there} already there."]
    if reach == "all":
        lines = [] if names["left alone"] else [f"The lessons in {folder} are up to date."]
    if names["updated"]:
        lines.append(f"The earlier files are in {folder / EARLIER}. {_IF_IT_IS_OPEN}")
    if names["waiting"]:
        where = "" if folder == Path(DEFAULT_FOLDER) else f" {shlex.quote(str(folder))}"
        lines.append(f"There is an update for {', '.join(names['waiting'])}.")
        lines.append(f"To get it, and keep your work: labkit update{where}")
        lines.append(f"In the course's folder, that is: make update{where and ' DIR=' + where[1:]}")
    print(printable("\n".join(lines)), flush=True)
    return not names["left alone"]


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
    """Copy or update the lessons, make the site ready and open JupyterLab.

    Other options, such as --port=9999, go to JupyterLab. Put them after DIR.
    """
    if folder.startswith("-"):  # no DIR was given, so JupyterLab's first option took its place
        context.args.insert(0, folder)
        folder = DEFAULT_FOLDER
    if no_browser:
        context.args.append("--no-browser")
    copy_and_update(Path(folder), "untouched")
    with reporting_errors():
        site = str(named_site(site, Path(folder)) or "") or None
        programs.refuse_to_guess_on_a_cluster(site)
        choice = chosen_site(site)
        ours_to_stop = choice in PRACTICE_SITES and not practice.status().running
        login_node = None if choice in PRACTICE_SITES else load_site(choice).host
        if here or job_around_us():
            os.environ[ON_THE_SITE] = "1"
        environment = os.environ | _make_ready(choice)
        for name in set_for_another_cluster() if _types_practice_commands(choice) else ():
            del environment[name]
        terminals = {"shell_command": _terminal_command(choice)}
        options = [f"--ServerApp.terminado_settings={terminals!r}", *context.args]
        if job_around_us():
            ours, token, steps = tunnel(login_node, is_practice=choice in PRACTICE_SITES)
            environment, options = without_the_job(environment) | token, [*ours, *options]
            say(steps)
        try:
            exit_status = run_jupyterlab(Path(folder, START_PAGE), environment, options)
        finally:
            if ours_to_stop:
                _stop_unless_busy()
    raise typer.Exit(exit_status)


def _types_practice_commands(choice: str) -> bool:
    """Whether plain `sbatch` and `module` in JupyterLab should be the practice cluster's."""
    return choice in PRACTICE_SITES and not programs.real_site_sbatch()


def _terminal_command(choice: str) -> list[str]:
    # Left to itself Jupyter may open login shells, and Debian's would reset our PATH.
    shell = os.environ.get("SHELL") or ("powershell.exe" if os.name == "nt" else "bash")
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
    try:
        connect(choice).hardware()  # fail here, in the terminal, rather than in the first lesson
    except LoginNeeded as error:  # nobody could be asked, as in a container
        say(f"{error}\nJupyterLab has a terminal for that: File > New > Terminal.")
    file = Path(choice).expanduser()
    return {"LABKIT_SITE": str(file.resolve()) if file.is_file() else choice}


def _stop_unless_busy() -> None:
    with suppress(LabkitError):  # a cluster that cannot answer has no work worth keeping
        if connect("practice").jobs():
            say("Your jobs are still running. Stop the practice cluster later: labkit cluster down")
            return
    practice.down()
    say("The practice cluster is stopped.")
