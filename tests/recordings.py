"""The recorded scheduler output and sample scripts in tests/data."""

import json
from pathlib import Path

DATA = Path(__file__).parent / "data"


def _records(name):
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return {record["case"]: record for record in map(json.loads, lines)}


SCRIPTS = _records("scripts.jsonl")
SLURM_26 = _records("slurm-26.05.jsonl")
PBS = _records("openpbs-23.06.jsonl")


# The sample scripts that sbatch accepts although they are wrong, and what `check` calls each fault.
TRAPS = {
    "directive-after-command": "ignored-directive",
    "space-after-hash": "ignored-directive",
    "indented-directive": "ignored-directive",
    "variable-in-output": "unexpanded-variable",
    "missing-log-folder": "missing-log-folder",
    "tasks-without-launcher": "idle-tasks",
    "more-threads-than-cpus": "more-threads-than-cpus",
    "gpu-partition-without-gpu": "gpu-partition-without-gpu",
    "array-shares-one-output": "array-shares-output",
    "conda-activate-without-hook": "conda-not-initialised",
}
