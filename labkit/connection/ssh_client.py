"""Build the command lines for the system's ssh, and manage the login that they all share."""

import getpass
import hashlib
import os
import shutil
import stat
import subprocess
from pathlib import Path

from labkit.connection.shell import run_program
from labkit.errors import BadInput, SiteUnreachable
from labkit.model.preferences import load_preferences
from labkit.model.site import Site

CAN_SHARE = os.name == "posix"  # Windows's own client has no ControlMaster
KEEP_OPEN = "12h"  # after its last use


def given_user(site: Site) -> str | None:
    """The user name that was given to labkit, if any. Without one, ssh uses its own config."""
    return os.environ.get("LABKIT_USER") or load_preferences().users.get(site.host or "")


def user_on(site: Site) -> str:
    """The name under which the user works on the site."""
    if site.host is None:
        return getpass.getuser()
    return given_user(site) or "".join(SshClient(site).settings().get("user", []))


class SshClient:
    """The system's ssh, set up for one site. A login is shared through ssh's ControlMaster."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def command(self, *remote: str) -> list[str]:
        """The ssh command that runs `remote`. It never prompts, since a notebook cannot answer."""
        socket = self._socket()
        shared = (
            ["-oControlMaster=no", f"-oControlPath={socket}"] if socket and socket.exists() else []
        )
        return [
            *self._ssh("-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-T", *shared),
            *remote,
        ]

    def settings(self) -> dict[str, list[str]]:
        """The options that ssh would use for this host, from `ssh -G`. It does not connect."""
        reply = run_program(self._ssh("-G", "-T"), "", timeout=30)
        if reply.exit_code:
            raise SiteUnreachable(f"ssh cannot read its settings:\n{reply.stderr.strip()}")
        found: dict[str, list[str]] = {}
        for name, _, value in (line.partition(" ") for line in reply.stdout.splitlines()):
            found.setdefault(name, []).append(value)
        return found

    def is_logged_in(self) -> bool:
        """Whether the shared login is open."""
        return self._tell_the_login("check")

    def log_out(self) -> bool:
        """Close the shared login. Returns False if there was none."""
        return self._tell_the_login("exit")

    def log_in(self) -> bool:
        """Open the shared login. ssh prompts on the terminal, so labkit sees no password."""
        sharing = []
        if socket := self._socket():
            socket.parent.mkdir(mode=0o700, exist_ok=True)
            socket.unlink(missing_ok=True)  # left by a login that was killed
            sharing = [
                "-oControlMaster=yes",
                f"-oControlPath={socket}",
                f"-oControlPersist={KEEP_OPEN}",
            ]
        command = [*self._ssh("-oStrictHostKeyChecking=ask", "-T", *sharing), "true"]
        quiet = subprocess.DEVNULL
        return subprocess.run(command, stdin=quiet, stdout=quiet).returncode == 0

    def _tell_the_login(self, order: str) -> bool:
        if not (socket := self._socket()) or not socket.exists():
            return False
        return run_program(self._ssh(f"-oControlPath={socket}", "-O", order), "", 30).exit_code == 0

    def _socket(self) -> Path | None:
        """The shared login's socket. It is in /tmp, because a socket's path must be short."""
        if not CAN_SHARE:
            return None
        folder = Path(f"/tmp/labkit-ssh-{os.getuid()}")
        if os.path.lexists(folder):
            found = folder.lstat()
            if (
                not stat.S_ISDIR(found.st_mode)
                or found.st_uid != os.getuid()
                or found.st_mode & 0o77
            ):
                raise SiteUnreachable(f"{folder} is not private to you. Remove it, and try again.")
        way_in = (
            self.site.host,
            self.site.ssh_config,
            self.site.ssh_options,
            given_user(self.site),
        )
        return folder / hashlib.sha256(repr(way_in).encode()).hexdigest()[:16]

    def _ssh(self, *options: str) -> list[str]:
        if not (program := shutil.which(self.site.ssh_program)):
            raise SiteUnreachable(
                f"{self.site.ssh_program} was not found. Install the OpenSSH client."
            )
        config, user = self.site.ssh_config, given_user(self.site)
        if user and user.startswith("-"):
            raise BadInput(f"{user!r} is not a user name. Give yours: labkit login --user NAME")
        return [
            program,
            *(["-F", str(Path(config).expanduser())] if config else []),
            *(["-l", user] if user else []),
            *options,
            *(f"-o{option}" for option in self.site.ssh_options),
            # Of two values ssh takes the first, so the site file wins over these.
            *("-oConnectTimeout=15", "-oServerAliveInterval=15"),
            # A config for logging in by hand may ask for these, and they would break every call.
            *("-oRemoteCommand=none", "-oClearAllForwardings=yes"),
            str(self.site.host),
        ]
