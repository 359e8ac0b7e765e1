"""A practice cluster of the proof's own, changed into the site that the tasks describe.

Its nodes are large, so that Slurm can place a loose request unevenly. Its default time and memory
are odd, so that a request that is left out is never right by luck.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from labkit import practice
from labkit.practice import config, daemons, processes, programs
from labkit.practice.state import State
from tests.stand_in_programs import stand_in
from tests.tools import has
from tests.waiting import eventually

NODES = {"cpu1": "node15", "cpu2": "node16", "gpu1": "node17"}
PYTHON = Path(sys.executable).resolve()  # outside the venv, Python starts sooner
GPUS = 8

GRES = "Name=gpu File={dev}/card[0-7]\nName=shard Count=16\n"
# Without X11 and the memory samples, a job costs half as much, and a busy computer keeps up.
REPLACED = "NodeName|PartitionName|DefMemPerCPU|PrologFlags|JobAcctGather[A-Za-z]+"
SETTINGS = """
MessageTimeout=60
DefMemPerCPU=333
PartitionName=DEFAULT DefaultTime=47 MaxTime=1-0
PartitionName=normal Nodes=node[15-17] Default=YES
PartitionName=gpu Nodes=node[15-16]
"""
# A shard's GPU gets a higher number, so that `CUDA_VISIBLE_DEVICES=0` is not right by luck.
PROLOG = """
if [ -n "$SLURM_SHARDS_ON_NODE" ]; then
    CUDA_VISIBLE_DEVICES=5
    echo "export CUDA_VISIBLE_DEVICES=5"
fi
echo "export HOSTNAME=$SLURMD_NODENAME"
echo "export SCRATCH=$PROOF_CASE/scratch"
if [ -z "$PROOF_SCRIPT_PID" ]; then
    echo "export PROOF_SCRIPT_PID=$SLURM_TASK_PID"
    echo "export PROOF_GPUS_GIVEN=$CUDA_VISIBLE_DEVICES"
fi
"""
SITE_COMMANDS = {
    "hostname": 'echo "${SLURMD_NODENAME:-${HOSTNAME:-login}}"',  # the nodes share one real name
    "sudo": 'echo "You may not use sudo." >&2; exit 1',
    "clean_scratch": 'find "${SCRATCHDIR:?}" -mindepth 1 -delete',
}


def find_conda():
    """The folder of a real conda: LABKIT_TEST_CONDA, or that of the `conda` on PATH."""
    if folder := os.environ.get("LABKIT_TEST_CONDA"):
        return Path(folder)
    return Path(found).resolve().parents[1] if (found := shutil.which("conda")) else None


class ProofSite:
    def __init__(self, folder, state):
        self.folder, self.state = folder, state
        self.link, self.etc = state.link, state.link / "etc"
        self.bin = folder / "bin"
        self.node17_scratch = folder / "node17"

    def environment(self, case):
        """What a student's shell on the login node has."""
        return {
            "PATH": f"{self.bin}:{self.link}/bin:/usr/bin:/bin",
            "HOME": str(case / "home"),
            "USER": config.user_name(),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "PROOF_CASE": str(case),
        }

    def run(self, *command):
        settings = {"env": self.environment(self.folder), "capture_output": True, "text": True}
        return subprocess.run(command, timeout=120, **settings).stdout

    def install_software(self):
        for name, lines in SITE_COMMANDS.items():
            stand_in(self.bin, name, lines)
        for name in ("python", "python3"):
            (self.bin / name).symlink_to(PYTHON)
        for name in ("mpirun", "mpiexec", "hydra_pmi_proxy"):
            (self.bin / name).symlink_to(Path(sys.executable).with_name(name))
        modules = {"gcc/13.2.0": "", "gcc/14.1.0": ""}
        if conda := find_conda():
            envs = self.folder / "envs"
            modules["miniforge/24.7"] = (
                f"prepend-path PATH {{{conda}/bin}}\nsetenv CONDA_ENVS_PATH {envs}\n"
            )
            (envs / "vision/conda-meta").mkdir(parents=True)
            (envs / "vision/conda-meta/history").touch()
            (envs / "vision/bin").mkdir()
            for name in ("python", "python3"):
                (envs / "vision/bin" / name).symlink_to(PYTHON)
        shutil.rmtree(self.link / "modulefiles/gcc", ignore_errors=True)
        for name, lines in modules.items():
            file = self.link / "modulefiles" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"#%Module\n{lines}")

    def configure_slurm(self):
        nodes = "".join(
            f"NodeName={node} Port={self.state.ports[old]} CPUs=64 RealMemory=262144 "
            f"Gres=gpu:{GPUS},shard:16 Weight={weight}\n"
            for weight, (old, node) in enumerate(NODES.items(), 1)
        )
        for name in ("slurm.conf", config.NODES_CONFIG):
            text = re.sub(rf"(?m)^({REPLACED})=.*\n", "", (self.etc / name).read_text())
            (self.etc / name).write_text(text + nodes + SETTINGS)
        (self.etc / "gres.conf").write_text(GRES.format(dev=self.link / "dev"))
        (self.etc / "hosts").write_text(f"127.0.0.1 localhost {' '.join(NODES.values())}\n")
        with (self.etc / "task-prolog").open("a") as prolog:
            prolog.write(PROLOG)
        for number in range(GPUS):
            (self.link / f"dev/card{number}").symlink_to("/dev/null")

    def configure_login(self):
        """Add the user s1234 to the practice sshd. Only the key id_uni opens that account."""
        keys = self.folder / "keys"
        keys.mkdir()
        uni = config.make_ssh_key(keys / "id_uni", "-t", "ed25519")
        gate = config.make_ssh_key(keys / "gate", "-t", "ed25519")
        settings = (self.etc / "sshd_config").read_text()
        settings = re.sub(r"(?m)^(AllowUsers|AuthorizedKeysFile) .*\n", "", settings)
        settings += f"AllowUsers s1234\nPermitOpen 127.0.0.1:{self.state.ports['sshd']}\n"
        for name, allowed in (("sshd", uni), ("gate", uni + gate)):
            (keys / f"{name}.allowed").write_text(allowed)
            text = f"{settings}AuthorizedKeysFile {keys}/{name}.allowed\n"
            (self.etc / f"{name}_config").write_text(text)
        user = f"s1234:x:{os.getuid()}:{os.getgid()}::{self.folder}/s1234:/bin/bash\n"
        (self.etc / "passwd").write_text(user + (self.etc / "passwd").read_text())
        shadow = (self.etc / "shadow").read_text()
        (self.etc / "shadow").write_text(shadow + shadow.replace(config.user_name(), "s1234"))

    def gateway_command(self):
        """A command that is the gateway's sshd for one connection, on its input and output."""
        variables = [f"{k}={v}" for k, v in daemons.environment_of("sshd", self.state).items()]
        sshd = [f"{self.link}/sbin/sshd", "-i", "-f", f"{self.etc}/gate_config"]
        return shlex.join(["env", "-i", *variables, *sshd])

    def _with_own_scratch(self):
        """The start of a command that alone sees the folder /scratch."""
        self.node17_scratch.mkdir()
        folders = [str(f) for f in Path("/").iterdir() if f.is_dir() and f.name != "scratch"]
        binds = [word for folder in folders for word in ("--dev-bind-try", folder, folder)]
        return [shutil.which("bwrap"), *binds, "--bind", str(self.node17_scratch), "/scratch"]

    def _start(self, name, command):
        """Start a daemon under the practice cluster's name for it, so that `down` stops it."""
        environment, log = daemons.environment_of(name, self.state), self.link / f"log/{name}.out"
        processes.start(command, environment, log, lambda new: self.state.record(name, new))

    def rebuild(self):
        replaced = ("sshd", "slurmctld", *NODES)
        processes.stop([self.state.daemons[name] for name in replaced])
        self.install_software()
        self.configure_slurm()
        self.configure_login()
        sbin = self.link / "sbin"
        daemons.start_stage(["sshd"], self.state)
        self._start("slurmctld", [f"{sbin}/slurmctld", "-D", "-c"])
        eventually(lambda: "UP" in self.run("scontrol", "ping"))
        for name, node in NODES.items():
            (self.link / "spool" / node).mkdir()
            start = self._with_own_scratch() if node == "node17" and has("bubblewrap") else []
            slurmd = [f"{sbin}/slurmd", "-D", "-N", node, "-d", f"{sbin}/slurmstepd"]
            self._start(name, [*start, *slurmd])
        eventually(lambda: self.run("sinfo", "-hN", "-pnormal", "-o%t").split() == ["idle"] * 3)


@contextmanager
def running_site():
    """Start the site in a temporary folder, and leave nothing of it afterwards."""
    assert os.getuid() != 0, "The answers run unconfined, so run the proof as an ordinary user."
    unpacked = programs.unpacked_folder()
    with tempfile.TemporaryDirectory(prefix="labkit-proof-", dir="/tmp") as name:
        folder = Path(name)
        own_home = mock.patch.dict(os.environ, LABKIT_HOME=str(folder / "labkit"))
        try:
            with own_home:
                if unpacked.exists():  # saves the download
                    shutil.copytree(unpacked, programs.unpacked_folder(), symlinks=True)
                practice.up(say=lambda _: None)
                site = ProofSite(folder, State.load())
                site.rebuild()
            yield site
        finally:
            with own_home:
                practice.down()
