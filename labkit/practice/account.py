"""Create lesson 01's login on the practice cluster, as a computing centre would hand it out."""

import base64
import hashlib
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from labkit.files.folders import ONLY_SHOWN
from labkit.practice import config, control, lone_sshd, packages, programs
from labkit.practice.state import State, practice_folder


@dataclass(frozen=True)
class Account:
    """A login on the practice cluster's SSH server, and a folder that holds its private key."""

    host: str
    port: int
    user: str
    fingerprint: str
    folder: Path  # stands in for the student's own computer, so that ~/.ssh is never touched

    @property
    def is_real(self) -> bool:
        """Whether there is a server behind it."""
        return not (self.folder / ONLY_SHOWN).exists()

    @property
    def welcome_mail(self) -> str:
        """The mail in which a computing centre would announce this login."""
        return (
            "Subject: Your account on the practice cluster\n\n"
            f"    Login node:  {self.host}, port {self.port}\n"
            f"    User name:   {self.user}\n"
            f"    Host key:    {self.fingerprint} (ED25519)\n\n"
            "Your private key is attached. It has been saved as Downloads/id_rsa."
        )


def new_account() -> Account:
    """Create a login, with its private key in a temporary folder that is deleted in the end.

    It is on the practice cluster, which this starts if need be. Where that cannot run, it is on an
    SSH server by itself. With no server at all, the account is only an example.
    """
    if sys.platform == "linux" and (packages.has_apt() or not programs.missing()):
        return _on_the_practice_cluster()
    server = Path(tempfile.mkdtemp(prefix="labkit-"))
    if os.name == "posix" and (port := lone_sshd.start(server)):
        return _with_a_new_key(port, server, server / "home", server / "host_key.pub")
    (server / ONLY_SHOWN).write_text(
        "this computer has no SSH server to practise on. Read on, and try it on your real cluster."
    )
    return Account("login.example.org", 22, "s1234", "SHA256:...", server)


def _on_the_practice_cluster() -> Account:
    if not control.status().running:
        control.up()
    if not shutil.which("ssh"):  # the lesson types plain `ssh`, so offer the unpacked one
        os.environ["PATH"] += f"{os.pathsep}{practice_folder() / 'bin'}"
    state = State.load()
    host_key = state.link / "etc" / "host_key.pub"
    return _with_a_new_key(state.ports["sshd"], state.link.parent, state.link / "home", host_key)


def _with_a_new_key(port: int, temporary: Path, home: Path, host_key: Path) -> Account:
    folder = Path(tempfile.mkdtemp(prefix="laptop-", dir=temporary))
    (folder / "Downloads").mkdir()
    key = folder / "Downloads" / "id_rsa"
    public_key = config.make_ssh_key(key, "-t", "rsa", "-b", "2048")
    key.with_suffix(".pub").unlink()
    key.chmod(0o644)  # as a browser saves it; the folder around it is still private
    with (home / ".ssh" / "authorized_keys").open("a", encoding="utf-8") as keys:
        keys.write(public_key)
    return Account("127.0.0.1", port, config.user_name(), _fingerprint(host_key), folder)


def _fingerprint(public_key: Path) -> str:
    """Return the key's fingerprint as ssh shows it."""
    digest = hashlib.sha256(base64.b64decode(public_key.read_text().split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
