"""`labkit.connect`, which in a notebook also starts the practice cluster.

So a lesson works in a Jupyter that `labkit lab` did not start, such as VS Code or a hub.
"""

import subprocess
import sys
from pathlib import Path

from labkit import cluster
from labkit.errors import PracticeError
from labkit.model.site_choice import PRACTICE_SITES, chosen_site


def connect(site: str | Path | None = None) -> cluster.Cluster:
    """The cluster of a site's name or file. By default the one that `labkit site show` shows."""
    if "ipykernel" in sys.modules and chosen_site(site) in PRACTICE_SITES:
        _start_the_practice_cluster(site)
    return cluster.connect(site)


def _start_the_practice_cluster(site: str | Path | None) -> None:
    from labkit import practice
    from labkit.practice.programs import refuse_to_guess_on_a_cluster

    if practice.status().running:
        return
    refuse_to_guess_on_a_cluster(site)
    # In a process of its own, because an editor may kill a kernel's children when it restarts it.
    command = [sys.executable, "-P", "-m", "labkit", "cluster", "up"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as up:
        for line in up.stderr or ():
            print(line, end="", flush=True)
    if up.returncode:
        raise PracticeError("The practice cluster did not start. The reason is above.")
    print("It runs until you stop it, in a terminal: labkit cluster down")
