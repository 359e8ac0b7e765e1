"""Create lesson 01's login on the practice cluster, as a computing centre would hand it out."""

import base64
import hashlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from labkit.practice import config, control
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
    """Create a login, with its private key in a temporary folder. Start the cluster if need be.

    The folder is deleted when the cluster stops.
    """
    if not control.status().running:
        control.up()
    if not shutil.which("ssh"):  # the lesson types plain `ssh`, so offer the unpacked one
        os.environ["PATH"] += f"{os.pathsep}{practice_folder() / 'bin'}"
    state = State.load()
    folder = Path(tempfile.mkdtemp(prefix="laptop-", dir=state.scratch))
    (folder / "Downloads").mkdir()
    key = folder / "Downloads" / "id_rsa"
    public_key = config.make_ssh_key(key, "-t", "rsa", "-b", "2048")
    key.with_suffix(".pub").unlink()
    key.chmod(0o644)  # as a browser saves it; the folder around it is still private
    with (state.link / "home" / ".ssh" / "authorized_keys").open("a", encoding="utf-8") as keys:
        keys.write(public_key)
    return Account(
        host="127.0.0.1",
        port=state.ports["sshd"],
        user=config.user_name(),
        fingerprint=_fingerprint(state.link / "etc" / "host_key.pub"),
        folder=folder,
    )


def _fingerprint(public_key: Path) -> str:
    """Return the key's fingerprint as ssh shows it."""
    digest = hashlib.sha256(base64.b64decode(public_key.read_text().split()[1])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
