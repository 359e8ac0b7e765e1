"""JupyterLab inside a job: it listens on the compute node, and the browser comes by a tunnel."""

import getpass
import os
import secrets
import socket

from labkit.connection.shell import FIND_THE_CLUSTER, OF_A_JOB


def job_around_us() -> str | None:
    return os.environ.get("SLURM_JOB_ID") or os.environ.get("PBS_JOBID")


def without_the_job(variables: dict[str, str]) -> dict[str, str]:
    """Or a plain sbatch in a terminal would hand this job's memory and CPUs on to the next."""
    kept = (*FIND_THE_CLUSTER, "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
    return {
        name: value
        for name, value in variables.items()
        if name in kept or not (name in OF_A_JOB or name.startswith(("SLURM_", "SRUN_", "PMIX_")))
    } | {"LABKIT_IN_A_JOB": "1"}


def tunnel(login_node: str | None, is_practice: bool) -> tuple[list[str], dict[str, str], str]:
    """JupyterLab's options, its variables, and what the student must do on their own computer."""
    node = "127.0.0.1" if is_practice else socket.gethostname()  # practice nodes are this machine
    with socket.create_server((node, 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(24)
    login = login_node or os.environ.get("SLURM_SUBMIT_HOST") or os.environ.get("PBS_O_HOST")
    options = ["--no-browser", f"--ip={node}", f"--port={port}", "--ServerApp.port_retries=0"]
    steps = (
        "JupyterLab runs in this job. On your own computer, start a tunnel and leave it open:\n"
        f"  ssh -N -L {port}:{node}:{port} {getpass.getuser()}@{login or 'LOGIN_NODE'}\n"
        "Then open this address there. It lets anyone act as you, so keep it to yourself:\n"
        f"  http://localhost:{port}/lab?token={token}"
    )
    return options, {"JUPYTER_TOKEN": token}, steps
