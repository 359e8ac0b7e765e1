"""Run a second, short-lived Slurm that has X11 forwarding switched off, for lesson 09.

The lesson shows the error "X11 forwarding not available". That comes from the controller, so this
Slurm is only a controller, with no working node. It shares nothing but munge with the practice
cluster, and cannot disturb its jobs.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.errors import PracticeError, SiteUnreachable
from labkit.model.site_choice import START_PRACTICE
from labkit.practice import config, control, daemons, processes
from labkit.practice.state import State

_OF_THE_PRACTICE_CLUSTER = (
    *("SlurmUser=", "SlurmdUser=", "PluginDir=", "MailProg=", "SlurmctldHost="),
    *("CommunicationParameters=", "AuthType=", "CredType=", "AuthInfo="),
)


@contextmanager
def slurm_without_x11() -> Iterator[Path]:
    """Start that Slurm, yield a folder with its own `srun` and `scontrol`, and then stop it."""
    if not control.status().running:
        raise SiteUnreachable(f"The practice cluster is not running. {START_PRACTICE}")
    state = State.load()
    with tempfile.TemporaryDirectory(prefix="no-x11-", dir=state.scratch) as name:
        folder = Path(name)
        spare = State()
        spare.choose_ports()
        _write_files(state, folder, spare.ports["slurmctld"])
        environment = daemons.environment_of("slurmctld", state) | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            config.MARK: str(state.scratch),  # if the kernel dies, `cluster down` still ends it
        }
        log = folder / "slurmctld.out"
        controller = processes.start([f"{state.link}/sbin/slurmctld", "-D"], environment, log)

        def settled() -> bool:
            return not processes.is_alive(controller) or _answers(folder)

        try:
            if not processes.wait_until(settled, 60) or not processes.is_alive(controller):
                said = log.read_text(errors="replace")
                raise PracticeError(f"The second Slurm did not start:\n{said}Run the cell again.")
            yield folder
        finally:
            processes.stop([controller], patience=0)  # it has nothing to save


def _answers(folder: Path) -> bool:
    return b"is UP" in subprocess.run([folder / "scontrol", "ping"], capture_output=True).stdout


def _write_files(state: State, folder: Path, port: int) -> None:
    """Write its slurm.conf, and copies of two command wrappers that point at that file."""
    usual, own = state.link / "etc" / "slurm.conf", folder / "slurm.conf"
    lines = usual.read_text(encoding="utf-8").splitlines()
    settings = [
        *(line for line in lines if line.startswith(_OF_THE_PRACTICE_CLUSTER)),
        "ClusterName=without-x11",
        f"SlurmctldPort={port}",
        f"StateSaveLocation={folder}/state",
        f"SlurmctldPidFile={folder}/slurmctld.pid",
        "ProctrackType=proctrack/linuxproc",
        "NodeName=cpu1 NodeAddr=127.0.0.1 State=FUTURE",  # Slurm never calls such a node
        "PartitionName=normal Nodes=cpu1 Default=YES",
    ]
    own.write_text("\n".join([*settings, ""]), encoding="utf-8")
    for command in ("srun", "scontrol"):
        wrapper = (state.link / "bin" / command).read_text(encoding="utf-8")
        (folder / command).write_text(wrapper.replace(str(usual), str(own)), encoding="utf-8")
        (folder / command).chmod(0o700)
