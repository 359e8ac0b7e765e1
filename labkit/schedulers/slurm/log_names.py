"""Work out the names of a Slurm job's log files, as shell patterns."""

import re
import shlex
from collections.abc import Iterable

from labkit.model.script import Script


def log_patterns(script: Script, job_id: str, default_name: str) -> list[str]:
    """Shell patterns for a job's log files: --output, and --error if it has one of its own."""
    is_array = script.request.array is not None
    known = {"%": "%", "x": script.request.name or default_name, "A": job_id}
    if not is_array:  # each task of an array has an id of its own
        known["j"] = job_id
    output = script.options.get("output") or ("slurm-%A_%a.out" if is_array else "slurm-%j.out")
    files = dict.fromkeys([output, script.options.get("error") or output])
    folder = script.options.get("chdir") or "."
    return [
        ("" if file.startswith("/") else f"{shlex.quote(folder)}/") + _expand(file, known)
        for file in files
    ]


def logs_in_details(details: dict[str, str]) -> list[str]:
    """Shell patterns for the logs that scontrol names. Older releases leave %4j or %N in them."""
    known = {"%": "%", "j": details["JobId"], "A": details.get("ArrayJobId", details["JobId"])}
    known |= {"a": details["ArrayTaskId"]} if "ArrayTaskId" in details else {}
    return [_expand(details[key], known) for key in ("StdOut", "StdErr") if key in details]


def likely_logs(folder: str, ids: Iterable[str]) -> tuple[str, ...]:
    """Shell patterns for files with a job's id in their name, in its folder or in logs/."""
    names = [f"{start}{shlex.quote(i)}" for i in sorted(ids) for start in ("", "*[!0-9]")]
    endings = "{.out,.err,.log,.txt}"
    return tuple(f"{shlex.quote(folder)}/{{,log*/}}{name}{endings}" for name in names if folder)


def _expand(pattern: str, known: dict[str, str]) -> str:
    """Fill in %j, %x and the like. What only the node knows, such as %N, becomes a wildcard."""
    if "\\" in pattern:  # Slurm's switch for "replace nothing"
        return shlex.quote(pattern.replace("\\", ""))
    parts = []
    for width, letter, plain in re.findall(r"%([0-9]{0,9})([%AaJjNnbrSstux])|(%|[^%]+)", pattern):
        if letter and letter not in known:
            parts.append("*")
        elif letter in ("A", "a", "j"):
            parts.append(known[letter].zfill(min(int(width or 0), 10)))
        else:
            parts.append(shlex.quote(known[letter] if letter else plain))
    return "".join(parts)
