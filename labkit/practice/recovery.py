"""Work out from slurmctld's log what it forgot when it was killed.

slurmctld saves its state up to five seconds late, but writes its log at once. After a restart,
it would reuse the job ids of those seconds, and run again the jobs that started in them.
"""

import re

from labkit.practice.daemons import ask_slurm
from labkit.practice.state import practice_folder

BYTES_READ = 4 * 2**20  # far more than five seconds of the log

# An array's task is written 12_3(15), where 15 is an id of its own.
_JOB = r"JobId=([0-9]+(?:_[0-9]+)?)(?:\(([0-9]+)\))?"
_SUBMITTED = rf"(?:_slurm_rpc_submit_batch_job:|_slurm_rpc_allocate_resources) {_JOB}"
_STARTED = rf"sched: Allocate {_JOB}"
_ENDED = rf"_job_complete: {_JOB} done"


def _logged(pattern: str) -> list[tuple[str, str]]:
    """Return each match in the end of the log, as a job's id and an array task's own id."""
    file = practice_folder() / "log" / "slurmctld.log"
    if not file.exists():
        return []
    with file.open("rb") as log:
        log.seek(max(0, file.stat().st_size - BYTES_READ))
        return re.findall(pattern, log.read().decode(errors="replace"))


def last_job_id() -> int:
    """Return the highest job id in the log, or 0 if there is none."""
    jobs = [*_logged(_SUBMITTED), *_logged(_STARTED)]
    return max((int(own or job.partition("_")[0]) for job, own in jobs), default=0)


def jobs_set_back() -> list[str]:
    """Return the jobs that Slurm shows in an earlier state than its log does.

    These are PENDING although they have started, or RUNNING although they have ended.
    """
    past = {
        "PENDING": {job for job, _ in _logged(_STARTED)},
        "RUNNING": {job for job, _ in _logged(_ENDED)},
    }
    columns = "--Format=JobArrayID:40,State:20,RestartCnt:10"
    rows = map(str.split, ask_slurm("squeue", "--noheader", "--array", columns) or ())
    # A job that was requeued on purpose has every right to begin again.
    return [job for job, state, restarts in rows if restarts == "0" and job in past.get(state, ())]
