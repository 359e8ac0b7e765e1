"""Start the practice cluster's daemons, wait until they are ready, and run Slurm's commands."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import psutil

from labkit.errors import PracticeError
from labkit.practice import config, processes
from labkit.practice.state import NODES, State, port_is_free, practice_folder

# Each stage needs the ones before it. The daemons of one stage start side by side.
STAGES = (("munged", "mariadbd", "sshd"), ("slurmdbd",), ("slurmctld",), NODES)
NAMES = tuple(name for stage in STAGES for name in stage)
SECONDS_TO_START = 60

_SOCKETS = {"munged": "run/munge.sock", "mariadbd": "run/mariadb.sock"}


def _command(name: str, state: State) -> list[str]:
    """Return the command line that runs a daemon in the foreground."""
    folder = state.link
    if name in NODES:
        return [f"{folder}/sbin/slurmd", "-D", "-N", name, "-d", f"{folder}/sbin/slurmstepd"]
    options = {
        "munged": [
            "--foreground",
            "--force",  # allows a socket in a private folder
            f"--key-file={folder}/etc/munge.key",
            f"--socket={folder}/{_SOCKETS['munged']}",
            f"--pid-file={folder}/run/munged.pid",
            f"--seed-file={folder}/run/munged.seed",
        ],
        "mariadbd": [
            "--no-defaults",
            f"--basedir={config.program(state, 'mariadbd').parent.parent}",
            f"--datadir={folder}/db",
            f"--tmpdir={folder}/tmp",
            f"--socket={folder}/{_SOCKETS['mariadbd']}",
            "--skip-networking",
            "--skip-grant-tables",  # only this user can reach the socket
            "--innodb-buffer-pool-size=32M",
            # Newer versions reserve 8 TB of addresses for growth, which an emulator cannot afford.
            "--loose-innodb-buffer-pool-size-max=32M",
            "--innodb-log-file-size=8M",
            "--innodb-autoextend-increment=1",  # MB. The default, 64, would stay nearly empty.
            "--innodb-flush-log-at-trx-commit=2",
            *(["--user=root"] if os.getuid() == 0 else []),
        ],
        "sshd": ["-D", "-e", "-f", f"{folder}/etc/sshd_config"],
        "slurmdbd": ["-D"],
        "slurmctld": ["-D"],
    }
    return [f"{folder}/sbin/{name}", *options[name]]


def environment_of(name: str, state: State) -> dict[str, str]:
    """Return the environment variables that a daemon runs with. It inherits none of the user's."""
    etc = state.link / "etc"
    environment = {"PATH": os.defpath, "LD_LIBRARY_PATH": config.library_path(state)}
    if name in _SOCKETS:
        return environment
    environment["LD_PRELOAD"] = str(config.program(state, "libnss_wrapper.so"))
    lists = ("passwd", "group", "shadow")
    own_users = {f"NSS_WRAPPER_{file.upper()}": str(etc / file) for file in lists}
    if name == "sshd":
        # Give sshd its own list of users, so that logins get a separate home, as on a real cluster.
        # Its list of groups has no `tty`, or sshd would try to give terminals to that group.
        return environment | own_users
    import pwd  # Linux only, like the cluster

    # Slurm insists on the group that the list of users gives, and a container may choose another.
    if pwd.getpwuid(os.getuid()).pw_gid != os.getgid():
        environment |= own_users
    return environment | {
        "NSS_WRAPPER_HOSTNAME": "localhost",
        "NSS_WRAPPER_HOSTS": str(etc / "hosts"),
        "SLURM_CONF": str(etc / (config.NODES_CONFIG if name in NODES else "slurm.conf")),
        "MYSQL_UNIX_PORT": str(state.link / _SOCKETS["mariadbd"]),
    }


def _make_database(state: State) -> None:
    """Create MariaDB's files, unless they exist.

    They are made in another folder and then moved into place, because MariaDB never starts again
    if it is killed while it creates them.
    """
    folder, draft = state.link / "db", state.link / "db.new"
    if (folder / "ibdata1").exists():
        return
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(folder, draft)
    result = subprocess.run(
        [*_command("mariadbd", state), f"--datadir={draft}", "--bootstrap"],
        env=environment_of("mariadbd", state),
        input="",
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        raise PracticeError(
            f"The practice cluster's database could not be made:\n{result.stderr[-1000:]}"
            "Is the disk full? Free some space, then run again: labkit cluster up"
        )
    shutil.rmtree(folder)
    draft.rename(folder)


def start_stage(names: list[str], state: State) -> None:
    """Start these daemons side by side, and wait until each accepts connections."""
    for name in names:
        if name in _SOCKETS:  # a socket left by a killed daemon would make this one look ready
            (state.link / _SOCKETS[name]).unlink(missing_ok=True)
        if name == "mariadbd":
            _make_database(state)
        if name == "sshd" and os.getuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # sshd insists on it, as root
        log = practice_folder() / "log" / f"{name}.out"
        log.unlink(missing_ok=True)
        record = functools.partial(state.record, name)
        processes.start(_command(name, state), environment_of(name, state), log, record)
    for name in names:
        _wait_for(name, state)


def _wait_for(name: str, state: State) -> None:
    """Wait until a daemon accepts connections, or raise PracticeError with the end of its log."""

    def settled() -> bool:
        return not processes.is_alive(state.daemons[name]) or _listens(name, state)

    processes.wait_until(settled, SECONDS_TO_START)
    if not (processes.is_alive(state.daemons[name]) and _listens(name, state)):
        log = practice_folder() / "log" / f"{name}.out"
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-10:])
        if name == "mariadbd":
            ending += (
                f"\nIf its files are damaged, run `labkit cluster down` and delete "
                f"{practice_folder() / 'db'}. That loses only the accounting records of past jobs."
            )
        raise PracticeError(
            f"The practice cluster's {name} did not start. The end of {log}:\n{ending}\n"
            "Fix what it names, then run again: labkit cluster up"
        )


def _listens(name: str, state: State) -> bool:
    if name in _SOCKETS:
        return (state.link / _SOCKETS[name]).exists()
    try:
        sockets = psutil.Process(state.daemons[name].pid).net_connections("tcp4")
    except psutil.AccessDenied:  # the daemon hides its files even from its owner
        return not port_is_free(state.ports[name])
    except psutil.NoSuchProcess:
        return False
    return any(s.status == psutil.CONN_LISTEN for s in sockets)


def ask_slurm(*command: str) -> list[str] | None:
    """Run one of Slurm's commands, and return the lines that it prints, or None if it fails."""
    try:
        result = subprocess.run(
            [str(practice_folder() / "bin" / command[0]), *command[1:]],
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=20,
        )
    except subprocess.TimeoutExpired:
        return None
    return None if result.returncode else result.stdout.splitlines()
