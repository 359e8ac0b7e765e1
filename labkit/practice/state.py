"""Keep what labkit must remember about the practice cluster from one command to the next."""

import os
import random
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from labkit.errors import PracticeError
from labkit.files.folders import labkit_home
from labkit.files.whole_writes import write_whole
from labkit.model.site_choice import OTHER_WAYS

NODES = ("cpu1", "cpu2", "gpu1")
LISTENERS = ("slurmdbd", "slurmctld", *NODES, "sshd")
# These lie below the range from which Linux picks the ports of outgoing connections.
PORTS = range(20000, 32000)

_chance = random.SystemRandom()  # untouched by a lesson's random.seed()


def practice_folder() -> Path:
    """Return the folder that holds all of the practice cluster's files."""
    return labkit_home() / "practice"


def is_labkits(folder: Path) -> bool:
    """Return whether labkit has used this as its practice folder."""
    return (folder / "lock").is_file() or (folder / "state.json").is_file()


class Started(BaseModel):
    """A process that labkit started. Linux reuses process ids, so this also has its start time."""

    pid: int
    birth: str


class State(BaseModel):
    """The practice cluster's temporary folder, ports and processes, as saved in state.json."""

    version: Literal[1] = 1
    scratch: Path | None = None
    ports: dict[str, int] = {}
    daemons: dict[str, Started] = {}
    real_gpus: int = 0
    # MPICH names its shared memory after the job's id, so two clusters on one machine must not
    # both count from 1.
    first_job_id: int = Field(default_factory=lambda: _chance.randrange(10_001, 900_000, 100))

    @classmethod
    def load(cls) -> "State":
        """Read state.json. If there is none, return the state of a cluster that has never run."""
        file = practice_folder() / "state.json"
        try:
            return cls.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError:
            raise PracticeError(
                f"{file} is damaged, or comes from a newer labkit. Delete it, and restart this "
                "machine if the practice cluster was running."
            ) from None

    def save(self) -> None:
        write_whole(practice_folder() / "state.json", self.model_dump_json(indent=2))

    def record(self, name: str, daemon: Started) -> None:
        """Remember a daemon that has just been started, and save the state at once."""
        self.daemons[name] = daemon
        self.save()

    @property
    def link(self) -> Path:
        """A short path to the practice folder, through a symbolic link in the temporary folder.

        A space breaks Slurm's configuration files, and a socket's path holds only 107 bytes.
        """
        assert self.scratch is not None
        return self.scratch / "c"

    def owns_scratch(self) -> bool:
        """Return whether the temporary folder still exists, and is this user's and cluster's."""
        # After a reboot empties /tmp, another user could make a folder of the same name.
        try:
            return (
                self.scratch is not None
                and self.scratch.lstat().st_uid == os.getuid()
                and self.link.readlink() == practice_folder()
            )
        except OSError:
            return False

    def make_scratch(self) -> None:
        """Create the temporary folder, and `link` inside it."""
        # Not $TMPDIR, which may itself be long or have spaces.
        self.scratch = Path(tempfile.mkdtemp(prefix="labkit-", dir="/tmp"))
        self.link.symlink_to(practice_folder())

    def choose_ports(self) -> None:
        """Give each daemon a free port. It keeps its port of the last run if that is still free."""
        for name in LISTENERS:
            while name not in self.ports or not port_is_free(self.ports[name]):
                self.ports[name] = _chance.choice(
                    [port for port in PORTS if port not in self.ports.values()]
                )


def port_is_free(port: int) -> bool:
    """Return whether a program could listen on this port of 127.0.0.1."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


@contextmanager
def locked_state() -> Iterator[State]:
    """Lock the practice folder and yield the state. A second `up` or `down` waits its turn."""
    if sys.platform != "linux":
        raise PracticeError(
            f"The practice cluster needs Linux. On Windows, WSL is one.\n{OTHER_WAYS}"
        )
    import fcntl  # Windows has none, and must get as far as the message above

    folder = practice_folder()
    if ":" in str(folder) or "\n" in str(folder):
        raise PracticeError(
            f"{str(folder)!r} has a colon or a line break, so it cannot go on PATH. "
            "Set LABKIT_HOME to another folder."
        )
    if not is_labkits(folder) and {path.name for path in folder.glob("*")} - {"programs"}:
        raise PracticeError(
            f"{folder} has files that labkit did not make, and the practice cluster would replace "
            "some. Move that folder, or set LABKIT_HOME to another."
        )
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # this alone keeps other users from munge, the database and the keys
    if folder.stat().st_mode & 0o077:
        raise PracticeError(
            f"{folder} is on a disk that cannot keep files private, such as a Windows drive. "
            "Set LABKIT_HOME to a folder in your Linux home."
        )
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield State.load()
