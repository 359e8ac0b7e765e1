"""JupyterHub for a class on one Linux machine. docs/classroom.md says how to install it."""

import sys
from pathlib import Path

c = get_config()  # noqa: F821 (JupyterHub provides it)
programs = Path(sys.executable).parent

# Passwords must not cross a network in the clear, so put a web server with HTTPS in front of this.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

# Each student is a Linux user in this group. Linux keeps their files and their clusters apart.
c.PAMAuthenticator.allowed_groups = {"students"}

c.Spawner.cmd = [str(programs / "labkit"), "serve", "--lessons=my-lessons", "jupyterhub-singleuser"]
c.Spawner.environment = {"PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin"}
c.Spawner.default_url = "/lab/tree/my-lessons/00_start.ipynb"
c.Spawner.args = ["--KernelManager.transport=ipc"]  # on a port, other users could read the outputs
c.Spawner.http_timeout = 120  # a whole class starts at the same moment
c.LocalProcessSpawner.interrupt_timeout = 40  # time to stop the practice cluster

# Stop a student's server, and with it their cluster, after an hour with no activity.
IDLE_SECONDS = 3600
culler = [sys.executable, "-m", "jupyterhub_idle_culler", f"--timeout={IDLE_SECONDS}"]
c.JupyterHub.services = [{"name": "culler", "command": culler}]
c.JupyterHub.load_roles = [
    {
        "name": "culler",
        "services": ["culler"],
        "scopes": ["list:users", "read:users:activity", "read:servers", "delete:servers"],
    }
]
