"""The exact commands that labkit runs. Each can be typed in a terminal on the site."""

import base64
import re
import shlex
from collections.abc import Iterable

from labkit.errors import BadInput
from labkit.model.script import Script
from labkit.schedulers.slurm import sbatch_values

# A name may itself contain |, so it always comes last.
_QUEUE_FORMAT = "--states=all --noheader --format='%i|%T|%N|%r|%V|%j'"
QUEUE = f"squeue --me --all {_QUEUE_FORMAT}"  # --all: also in partitions that are hidden
HARDWARE = "sinfo --Node --noheader --format='%N|%P|%T|%c|%m|%G|%l|%s'"
NODE_LOADS = (
    "sinfo --Node --noheader "
    "--Format='NodeList:|,Partition:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:'"
)
ACCOUNTING_FIELDS = (
    "JobID,JobIDRaw,Partition,State,ExitCode,Start,End,Elapsed,Timelimit,TotalCPU,AllocCPUS,"
    "NNodes,NTasks,NodeList,ReqMem,MaxRSS,AllocTRES,TRESUsageInTot"
)
CONFIGURATION = "scontrol show config"
VERSION = "sbatch --version"


def check_id(job_id: object) -> str:
    text = str(job_id).strip()
    if not re.fullmatch(r"[0-9]{1,10}(_[0-9]{1,10}|_\[[0-9,:%-]+\]|\+[0-9]{1,3})?", text):
        raise BadInput(f"{text!r} is not a job id such as 12 or 12_3. List yours: labkit jobs")
    return text


def tasks_in(job_id: str) -> int:
    """An array's waiting tasks share one row: 12_[3-9%2] stands for seven."""
    indices = re.search(r"\[([0-9,:-]+)", job_id)
    return sbatch_values.array_size(indices[1]) if indices else 1


def submit(script_file: str, options: Iterable[str] = ()) -> str:
    file = f"./{script_file}" if script_file[0] == "-" else script_file
    return shlex.join(["sbatch", *options, file])


def test_only(script: str) -> str:
    """Through a pipe, so that a check leaves no file on the site."""
    return _piped(script, "sbatch --test-only")


def syntax_only(script: str) -> str:
    """bash -n reads and runs nothing, so it would miss a script's own `shopt -s extglob`."""
    return _piped(script, "LC_ALL=C bash -n -O extglob")


def _piped(text: str, command: str) -> str:
    return f"base64 -d <<< '{base64.b64encode(text.encode()).decode()}' | {command}"


def missing_folders(folders: Iterable[str]) -> str:
    return f'for f in {shlex.join(folders)}; do [ -d "$f" ] || printf "%s\\n" "$f"; done'


def queue_of(job_id: str) -> str:
    return f"squeue --jobs={shlex.quote(job_id)} {_QUEUE_FORMAT}"


def cancel(ids: Iterable[str]) -> str:
    # squeue prints an array's throttle (12_[3-9%2]), but scancel does not take one.
    return shlex.join(["scancel", *(re.sub("%[0-9]+", "", job_id) for job_id in ids)])


def show_job(job_id: str) -> str:
    return shlex.join(["scontrol", "show", "job", job_id])


def accounting(ids: Iterable[str]) -> str:
    jobs = shlex.quote(",".join(ids))
    return f"sacct --jobs={jobs} --parsable2 --noconvert --format={ACCOUNTING_FIELDS}"


def submissions(job_id: str) -> list[str]:
    """When jobs with this id were submitted: ask the controller, or else the accounts."""
    rows = f"sacct --jobs={shlex.quote(job_id)} --duplicates -X --parsable2 --format=Submit,State"
    return [show_job(job_id), rows]


def running_steps(own_ids: Iterable[str]) -> str:
    """These must be plain numbers: for one task of an array, sstat answers with all of them."""
    jobs, fields = shlex.quote(",".join(own_ids)), "JobID,NTasks,MaxRSS,TRESUsageInTot"
    return f"sstat --jobs={jobs} --allsteps --parsable2 --noconvert --format={fields}"


def work_folder(job_id: str) -> str:
    return f"sacct --jobs={shlex.quote(job_id)} -X --noheader --parsable2 --format=WorkDir"


def logs_in_details(details: dict[str, str]) -> list[str]:
    """Shell patterns for the logs that scontrol names. Older releases leave %4j or %N in them."""
    known = {"%": "%", "j": details["JobId"], "A": details.get("ArrayJobId", details["JobId"])}
    known |= {"a": details["ArrayTaskId"]} if "ArrayTaskId" in details else {}
    return [_expand(details[key], known) for key in ("StdOut", "StdErr") if key in details]


def likely_logs(folder: str, ids: Iterable[str]) -> list[str]:
    """Shell patterns for files with a job's id in their name, in its folder or in logs/."""
    names = [f"{start}{shlex.quote(i)}" for i in sorted(ids) for start in ("", "*[!0-9]")]
    endings = "{.out,.err,.log,.txt}"
    return [f"{shlex.quote(folder)}/{{,log*/}}{name}{endings}" for name in names]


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
        elif letter in ("A", "a", "j"):
            parts.append(known[letter].zfill(min(int(width or 0), 10)))
        else:
            parts.append(shlex.quote(known[letter] if letter else plain))
    return "".join(parts)
