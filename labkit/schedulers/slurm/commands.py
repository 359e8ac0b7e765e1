"""The exact commands that labkit runs. Each can be typed in a terminal on the site."""

import re
import shlex
from collections.abc import Iterable

from labkit.errors import BadInput
from labkit.schedulers.slurm.script import Script

# A name may itself contain |, so it always comes last.
QUEUE = "squeue --me --states=all --noheader --format='%i|%T|%N|%r|%j'"
HARDWARE = "sinfo --Node --noheader --format='%N|%P|%T|%c|%m|%G|%l|%s'"
ACCOUNTING_FIELDS = "JobID,State,ExitCode,Elapsed,TotalCPU,AllocCPUS,AllocTRES,TRESUsageInTot"


def check_id(job_id: object) -> str:
    text = str(job_id).strip()
    if not re.fullmatch(r"[0-9]{1,10}(_[0-9]{1,10}|_\[[0-9,:%-]+\]|\+[0-9]{1,3})?", text):
        raise BadInput(f"{text!r} is not a job id such as 12 or 12_3. List yours: labkit jobs")
    return text


def submit(script_file: str) -> str:
    return shlex.join(["sbatch", f"./{script_file}" if script_file[0] == "-" else script_file])


def cancel(ids: Iterable[str]) -> str:
    # squeue prints an array's throttle (12_[3-9%2]), but scancel does not take one.
    return shlex.join(["scancel", *(re.sub("%[0-9]+", "", job_id) for job_id in ids)])


def show_job(job_id: str) -> str:
    return shlex.join(["scontrol", "show", "job", job_id])


def accounting(ids: Iterable[str]) -> str:
    jobs = shlex.quote(",".join(ids))
    return f"sacct --jobs={jobs} --parsable2 --noconvert --format={ACCOUNTING_FIELDS}"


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


def _expand(pattern: str, known: dict[str, str]) -> str:
    """Fill in %j and its kin. What only the node knows, such as %N, becomes a wildcard."""
    if "\\" in pattern:  # Slurm's switch for "replace nothing"
        return shlex.quote(pattern.replace("\\", ""))
    parts = []
    for width, letter, plain in re.findall(r"%([0-9]{0,9})([%AaJjNnbrSstux])|(%|[^%]+)", pattern):
        if letter and letter not in known:
            parts.append("*")
        elif letter in ("A", "j"):
            parts.append(known[letter].zfill(min(int(width or 0), 10)))
        else:
            parts.append(shlex.quote(known[letter] if letter else plain))
    return "".join(parts)
