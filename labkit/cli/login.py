"""labkit login."""

from typing import Annotated

import typer

from labkit.cli.terminal import SiteOption, reporting_errors
from labkit.cluster import connect
from labkit.connection.ssh_client import CAN_SHARE, KEEP_OPEN, SshClient, given_user, user_on
from labkit.errors import BadInput, LabkitError
from labkit.model.preferences import load_preferences
from labkit.model.site import Site, load_site

UserOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Your user name there. It is remembered.")
]


def login(
    user: UserOption = None,
    close: Annotated[bool, typer.Option("--close", help="End the shared connection.")] = False,
    site: SiteOption = None,
) -> None:
    """Log in once. Every notebook and command then shares that connection."""
    with reporting_errors():
        remember_user(load_site(site), user)
        settings = connect(site).site
        if close:
            was_open = settings.host and SshClient(settings).log_out()
            print("The connection is closed." if was_open else "There was no connection.")
        else:
            print(log_in(settings))


def ask_for_the_user(site: Site) -> None:
    """Ask for the user name, unless it is known. A class's site file cannot hold it."""
    if site.host and not given_user(site):
        remember_user(site, typer.prompt(f"Your user name on {site.host}", user_on(site)).strip())


def log_in(site: Site) -> str:
    """Open the shared SSH connection unless it is open, and return a sentence on how it went."""
    if not site.host:
        return f"The site {site.name} is this machine, so no login is needed."
    client = SshClient(site)
    if not client.is_logged_in() and not client.log_in():
        raise LabkitError(
            f"Could not log in as {user_on(site)} to {site.host}. If that is not your name there, "
            "run `labkit login --user NAME`, with the same --site. A prompt needs a terminal."
        )
    if not CAN_SHARE:
        return "The login works. Windows cannot share it, so add your key to ssh-agent."
    return (
        f"Logged in to {site.host}, until {KEEP_OPEN} after its last use, or labkit login --close."
    )


def remember_user(site: Site, user: str | None) -> None:
    """Save the user's name on this site's host in their preferences."""
    if user and not site.host:
        raise BadInput(f"The site {site.name} is this machine. Name yours, as in --site site.toml")
    if user and site.host:
        site.for_user(user)  # refuses what cannot be a name
        preferences = load_preferences()
        preferences.users[site.host] = user
        preferences.save()
