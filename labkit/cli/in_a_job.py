"""JupyterLab inside a job: it listens on the compute node, and the browser comes by a tunnel."""

import getpass
import secrets
import socket

from labkit.schedulers.job_variables import submitted_from


def tunnel(login_node: str | None, is_practice: bool) -> tuple[list[str], dict[str, str], str]:
    """Return JupyterLab's options and variables, and the steps for the student's own computer."""
    node = "127.0.0.1" if is_practice else socket.gethostname()  # practice nodes are this machine
    with socket.create_server((node, 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(24)
    login = login_node or submitted_from()
    options = ["--no-browser", f"--ip={node}", f"--port={port}", "--ServerApp.port_retries=0"]
    steps = (
        "JupyterLab runs in this job. On your own computer, start a tunnel and leave it open:\n"
        f"  ssh -N -L {port}:{node}:{port} {getpass.getuser()}@{login or 'LOGIN_NODE'}\n"
        "Then open this address there. It lets anyone act as you, so keep it to yourself:\n"
        f"  http://localhost:{port}/lab?token={token}"
    )
    return options, {"JUPYTER_TOKEN": token}, steps
