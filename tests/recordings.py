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
