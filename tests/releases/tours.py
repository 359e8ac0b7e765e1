"""Run a tour, which is a list of command lines, and compare what they print with a recording.

tours.toml explains the keys of a step. The recorder and the tests both run steps with `run_step`,
so a difference in the result is a difference in labkit.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.releases.stored_files import PLACEHOLDER

SECONDS_FOR_A_STEP = 600  # only stops a broken command from hanging


def run_step(step, root, home=None):
    """Run a step in `root`/work, and return it with its exit status and what it printed."""
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LABKIT_HOME": str(home or root / "home"),
        "LABKIT_SITE": "practice",  # the stored preferences name a site that does not exist
    }
    result = subprocess.run(
        ["bash", "-ec", step["run"]],
        cwd=root / "work",
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=SECONDS_FOR_A_STEP,
    )
    seen = {"status": result.returncode, "said": result.stdout[-1000:] + result.stderr[-2000:]}
    printed = _json_in(result.stdout)
    if "keep" in step and "id" in printed:
        (root / "work" / f"{step['keep']}.id").write_text(printed["id"])
    if step.get("compare") == "keys":
        seen["printed"] = keys_of(printed)
    elif step.get("compare") == "values":
        seen["printed"] = values_of(printed, root)
    return step | seen


def _json_in(text):
    try:
        printed = json.loads(text)
    except ValueError:
        return {}
    return printed if isinstance(printed, dict) else {}


def keys_of(printed):
    """Map each key, such as "nodes[].cpus", to the type of its value, or to None if unknown."""
    kinds = {str: "text", bool: "boolean", int: "number", float: "number"}
    kinds |= {list: "list", dict: "object"}
    found = {}
    for path, value in _walk(printed, "", numbered=False):
        found[path] = found.get(path) or kinds.get(type(value))
    return found


def values_of(printed, root):
    """Map each key, such as "rows[0].pi", to its value. Objects may gain keys, and lists not."""
    found = {}
    for path, value in _walk(printed, "", numbered=True):
        if isinstance(value, list):
            found[path] = f"a list of {len(value)}"
        elif not isinstance(value, dict):
            found[path] = value.replace(str(root), PLACEHOLDER) if isinstance(value, str) else value
    return found


def _walk(value, path, numbered):
    if path:
        yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _walk(item, f"{path}.{key}" if path else key, numbered)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from _walk(item, f"{path}[{number if numbered else ''}]", numbered)


def step_breaks(was, now):
    """List, in words, how the result `now` falls short of the recorded result `was`."""
    if was["status"] != now["status"]:
        return [f"it exited with {was['status']}, and now with {now['status']}:\n{now['said']}"]
    found = []
    for path, value in was.get("printed", {}).items():
        if path not in now["printed"]:
            if not path.endswith("[]"):  # a list of remarks or readings may be empty this time
                found.append(f"{path} is gone")
            continue
        new = now["printed"][path]
        # Any figure may be null, when the scheduler happens not to have measured it.
        is_unknown = was["compare"] == "keys" and None in (value, new)
        if value != new and not is_unknown:
            found.append(f"{path} was {value!r}, and is now {new!r}")
    return found


def replay(steps, root, home=None):
    """Run the recorded steps with today's labkit, and list what has broken."""
    return [
        f"`{step['run']}`: {why}"
        for step in steps
        for why in step_breaks(step, run_step(step, root, home))
    ]
