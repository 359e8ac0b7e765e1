"""The exact commands that labkit runs. Each can be typed in a terminal on the site."""

import base64
import re
import shlex
from collections.abc import Iterable

from labkit.errors import BadInput

# A name may itself contain |, so it always comes last.
_QUEUE_FORMAT = "--states=all --noheader --format='%i|%T|%N|%r|%V|%e|%j'"
QUEUE = f"squeue --me --all {_QUEUE_FORMAT}"  # --all: also in partitions that are hidden
HARDWARE = "sinfo --Node --noheader --format='%N|%P|%T|%c|%m|%G|%l|%s'"
NODE_LOADS = (
    "sinfo --Node --noheader "
    "--Format='NodeList:|,Partition:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:'"
)
ACCOUNTING_FIELDS = (
    "JobID,JobIDRaw,Partition,State,ExitCode,Eligible,Start,End,Elapsed,Timelimit,TotalCPU,"
    "AllocCPUS,NNodes,NTasks,NodeList,ReqMem,MaxRSS,AllocTRES,TRESUsageInTot"
)
RECORD_FIELDS = (
    "JobID,User,State,Partition,NNodes,NTasks,ReqCPUS,ReqTRES,Timelimit,Submit,Start,End,Elapsed,"
    "JobName"
)
_STATES_FORMAT = "-X --parsable2 --format=JobID,State,ExitCode,Eligible,End,NodeList,JobName"
# Without --state, sacct leaves out the jobs that were cancelled before they were free to start.
ENDED_LATELY = (
    'sacct --user="$USER" --starttime=now-1days --endtime=now '
    f"--state=CD,F,CA,TO,OOM,NF,PR,BF,DL {_STATES_FORMAT}"
)
# By default, Slurm cuts a long list of waiting tasks short, in the middle of a number.
REPLY_SETTINGS = ("SLURM_BITSTR_LEN=0", "SLURM_TIME_FORMAT=standard")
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


def _jobs(*ids: str) -> str:
    """The --jobs option. squeue and sacct print ids such as 12_[3-9%2], but take only the 12."""
    return f"--jobs={shlex.quote(','.join(job_id.partition('_[')[0] for job_id in ids))}"


def queue_of(job_id: str) -> str:
    return f"squeue {_jobs(job_id)} {_QUEUE_FORMAT}"


def cancel(ids: Iterable[str]) -> str:
    # squeue prints an array's throttle (12_[3-9%2]), but scancel does not take one.
    return shlex.join(["scancel", *(re.sub("%[0-9]+", "", job_id) for job_id in ids)])


def show_job(job_id: str) -> str:
    # Tasks that share a row share a record too, so the first of them stands for all.
    return shlex.join(["scontrol", "show", "job", re.sub(r"\[([0-9]+).*", r"\1", job_id)])


def accounting(ids: Iterable[str]) -> str:
    return f"sacct {_jobs(*ids)} --parsable2 --noconvert --format={ACCOUNTING_FIELDS}"


def recorded_states(ids: Iterable[str]) -> str:
    return f"sacct {_jobs(*ids)} {_STATES_FORMAT}"


def jobs_named(name: str, days: int) -> str:
    """The user's jobs of this name. Without a start time, sacct would list only today's."""
    return _records(f'--user="$USER" --name={shlex.quote(name)} --starttime=now-{days}days')


def job_records(ids: Iterable[str]) -> str:
    return _records(f"--allusers --duplicates {_jobs(*ids)}")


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
    return f"sacct {_jobs(job_id)} -X --noheader --parsable2 --format=WorkDir"
