"""The exact commands that labkit runs. Each can be typed in a terminal on the site."""

import base64
import re
import shlex
from collections.abc import Iterable

from labkit.errors import BadInput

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
RECORD_FIELDS = (
    "JobID,User,State,Partition,NNodes,NTasks,ReqCPUS,ReqTRES,Timelimit,Submit,Start,End,Elapsed,"
    "JobName"
)
CONFIGURATION = "scontrol show config"
VERSION = "sbatch --version"


def check_id(job_id: object) -> str:
    text = str(job_id).strip()
    if not re.fullmatch(r"[0-9]{1,10}(_[0-9]{1,10}|_\[[0-9,:%-]+\]|\+[0-9]{1,3})?", text):
        raise BadInput(f"{text!r} is not a job id such as 12 or 12_3. List yours: labkit jobs")
    return text


def submit(script_file: str, options: Iterable[str] = ()) -> str:
    file = f"./{script_file}" if script_file[0] == "-" else script_file
    return shlex.join(["sbatch", *options, file])


def test_only(script: str) -> str:
    """Let sbatch judge a script's text. It is piped in, so that no file is left on the site."""
    return _piped(script, "sbatch --test-only")


def syntax_only(script: str) -> str:
    """Let bash check a script's syntax. -n runs no `shopt -s extglob`, so that is switched on."""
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


def jobs_named(name: str, days: int) -> str:
    """The user's jobs of this name. Without a start time, sacct would list only today's."""
    return _records(f'--user="$USER" --name={shlex.quote(name)} --starttime=now-{days}days')


def job_records(ids: Iterable[str]) -> str:
    return _records(f"--allusers --duplicates --jobs={shlex.quote(','.join(ids))}")


def _records(which: str) -> str:
    return f"sacct {which} --parsable2 --noconvert --format={RECORD_FIELDS}"


def submit_times(job_id: str) -> str:
    """When each job that ever had this id was submitted."""
    return f"sacct --jobs={shlex.quote(job_id)} --duplicates -X --parsable2 --format=Submit,State"


def running_steps(own_ids: Iterable[str]) -> str:
    """Ask sstat about running jobs. Give plain numbers: for 12_3 it lists the whole array."""
    jobs, fields = shlex.quote(",".join(own_ids)), "JobID,NTasks,MaxRSS,TRESUsageInTot"
    return f"sstat --jobs={jobs} --allsteps --parsable2 --noconvert --format={fields}"


def work_folder(job_id: str) -> str:
    return f"sacct --jobs={shlex.quote(job_id)} -X --noheader --parsable2 --format=WorkDir"
