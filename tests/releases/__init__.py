"""What each release of labkit offered and stored, and the recorder that writes it down.

Each folder here is named after a released commit. docs/releases.md explains how to add one.
"""

import json
from pathlib import Path

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/python.json"))


def read_json(file):
    return json.loads(file.read_text(encoding="utf-8"))


def write_json(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
