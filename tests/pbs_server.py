"""A PBS server whose commands are played back from recordings."""

import json
import shlex
import sys
from pathlib import Path

from tests.recordings import PBS


def said(stdout="", exit_code=0):
    return {"stdout": stdout, "stderr": "", "exit_code": exit_code}


class Server:
    def __init__(self, folder):
        self.file = folder / "scene.json"
        self.scene = {"qdel": said(), "qselect": said(), "qstat": PBS["qstat_x_unknown_id"]}
        self.play(
            {
                "pbsnodes": "pbsnodes_partly_used",
                "qstat -Q": "qstat_queues",
                "qstat -B": "qstat_server",
                "qsub --version": "qsub_version",
            }
        )
        player = shlex.join([sys.executable, "-S", str(Path(__file__).parent / "stand_ins/pbs.py")])
        for name in ("qsub", "qstat", "qselect", "qdel", "pbsnodes"):
            (folder / name).write_text(
                f'#!/bin/sh\nexec {player} {shlex.quote(str(self.file))} {name} "$@"\n'
            )
            (folder / name).chmod(0o755)

    def play(self, scene):
        self.scene |= {k: PBS[v] if isinstance(v, str) else v for k, v in scene.items()}
        self.file.write_text(json.dumps(self.scene))

    def knows(self, case):
        """One recorded job is the user's only one."""
        job_id = shlex.split(PBS[case]["command"])[-1]
        self.play({"qselect": said(f"{job_id}\n"), "qstat": case})
        return job_id

    @property
    def asked(self):
        return self.file.with_suffix(".log").read_text().splitlines()
