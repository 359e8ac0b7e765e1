"""labkit site: init, use, show, env and install."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import tomli_w
import typer
from pydantic import ValidationError

from labkit.cli.doctor import MinutesOption, show_checks
from labkit.cli.login import UserOption, log_in, remember_user
from labkit.cli.terminal import JsonOption, SiteOption, print_json, reporting_errors, say
from labkit.cluster import Cluster, connect
from labkit.connection.ssh_client import user_on
from labkit.errors import BadInput, LabkitError
from labkit.files.folders import example_sites
from labkit.files.whole_writes import write_whole
from labkit.jobs.terminal_set_up import saving_command, set_up_text
from labkit.model.preferences import load_preferences
from labkit.model.site import SET_UP_FILE, Site, load_site, site_file
from labkit.model.site_choice import PRACTICE_SITES, chosen_site
from labkit.text import printable

app = typer.Typer(help="Move the course to a real cluster.", no_args_is_help=True)


@app.command()
def init(
    host: Annotated[
        str | None,
        typer.Argument(metavar="[HOST]", help="The login node. By default this machine."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="It is never overwritten.")] = Path(
        "site.toml"
    ),
    user: UserOption = None,
    example: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Copy an example: keys, shards, account, strict, pbs."),
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Reach it the way this site does.")
    ] = None,
) -> None:
    """Draft a site file by asking the cluster."""
    from labkit.site_setup.draft_site import draft_site

    with reporting_errors():
        if out.exists():
            raise BadInput(f"{out} exists. Choose another name with --out.")
        if example:
            if example not in (known := example_sites()):
                raise BadInput(f"There is no example {example!r}. Choose from: {', '.join(known)}.")
            write_whole(out, known[example].read_text(encoding="utf-8"))
        else:
            typed_user, _, name = (host or "").rpartition("@")
            way_in = load_site(site) if site else _way_to(name or None, out.stem)
            remember_user(way_in, user or typed_user)
            if way_in.host and sys.stdin.isatty():
                say(log_in(way_in))
            write_whole(out, draft_site(way_in))
    print(printable(f"{out.read_text(encoding='utf-8')}"))
    print(f"Wrote {out}. Next: labkit site use {out}, labkit site install, labkit doctor")


def _way_to(host: str | None, name: str) -> Site:
    try:
        return Site(version=1, name=name, host=host)
    except ValidationError:
        raise BadInput(f"{host!r} is no host. Write what you type after ssh.") from None


@app.command()
def use(
    site: Annotated[str, typer.Argument(metavar="NAME|FILE", help="`practice` goes back.")],
    user: UserOption = None,
) -> None:
    """Make a site the default for every command and notebook."""
    with reporting_errors():
        if site not in PRACTICE_SITES:
            remember_user(load_site(site), user)
            site = str(site_file(site).resolve())
        preferences = load_preferences()
        preferences.site = site
        preferences.save()
    print(printable(f"The default site is now {site}."))
    if chosen_site() != site:
        say(f"In this terminal, LABKIT_SITE={chosen_site()} still wins. Run: unset LABKIT_SITE")


@app.command()
def show(site: SiteOption = None, as_json: JsonOption = False) -> None:
    """Show the site in use, with every key's value. It does not connect."""
    with reporting_errors(as_json):
        settings, file = connect(site).site, site_file(site)
        user = user_on(settings)
    if as_json:
        print_json(settings.model_dump() | {"file": str(file), "user": user})
    else:
        keys = tomli_w.dumps(settings.model_dump(exclude_none=True))
        print(printable(f"# {file}, for the user {user}\n{keys}"), end="")


@app.command()
def env(site: SiteOption = None) -> None:
    """Show the lines that a plain terminal on the site needs, and save them there as one file."""
    with reporting_errors():
        cluster = connect(site)
        folder = cluster.ask(f"{saving_command(cluster.site)}ls {SET_UP_FILE} >&2 && pwd").strip()
    print(printable(set_up_text(cluster.site)), end="")
    say(f"In bash on the site, type: cd {shlex.quote(folder)} && source {SET_UP_FILE}")


@app.command()
def install(
    shared: Annotated[
        str | None,
        typer.Option("--use", metavar="FOLDER", help="Build nothing: use this one on the site."),
    ] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Add numba-cuda and CuPy.")] = False,
    minutes: MinutesOption = 10,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build the course's environment on the site, at this one's versions, and try it in a job."""
    from labkit.site_setup import trial_jobs
    from labkit.site_setup.draft_site import set_environment
    from labkit.site_setup.install import (
        OUTCOMES,
        USUAL_FOLDER,
        build_environment,
        lies_in,
        missing_on_site,
    )

    with reporting_errors(as_json):
        cluster = connect(site)
        folder = shared or cluster.site.environment or USUAL_FOLDER
        if not folder.startswith(("/", "~/")):
            raise BadInput(f"Give the whole path of {folder}, from / or from ~/.")
        if chosen_site(site) in PRACTICE_SITES:
            say("The practice cluster uses this very environment, so there is nothing to build.")
        else:
            if not shared:
                say(f"Building the environment in {folder}. This takes a few minutes.")
                say(OUTCOMES[build_environment(cluster, folder, gpu)])
            before = cluster.site.environment
            cluster = Cluster(cluster.site.model_copy(update={"environment": folder}))
            which, missing = missing_on_site(cluster)
            if missing or not lies_in(which, folder):
                lacks = f" It lacks {', '.join(missing)}." if missing else ""
                raise LabkitError(f"{folder} is not the course's environment. {which}{lacks}")
            if folder != before:
                set_environment(site_file(site), folder)
                say(f'Added environment = "{folder}" to {site_file(site)}.')
        trial = {trial_jobs.ONE_NODE: trial_jobs.trials_for(cluster)[trial_jobs.ONE_NODE]}
        show_checks(trial_jobs.check_with_jobs(cluster, trial, minutes), as_json)
