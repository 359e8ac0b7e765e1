"""The folder in which a job starts, and the variables that its scheduler gives it."""

import os
from collections.abc import Iterator
from itertools import chain

from labkit.exercises.exercise import Mistake
from labkit.exercises.shell.allocation import Allocation
from labkit.exercises.shell.box import HOME, WORK, Box
from labkit.exercises.shell.this_computer import SYSTEM_PATH
from labkit.schedulers.slurm.sbatch_values import array_ranges

MOST_ARRAY_TASKS = 100

Job = tuple[str, dict[str, str]]  # a folder and variables; each task of an array is one of these


def login_variables(box: Box, node: str) -> dict[str, str]:
    """The variables that any shell on the pretend cluster has."""
    return {
        "HOME": str(box.path(HOME)),
        "USER": "student",
        "LOGNAME": "student",
        "SHELL": "/bin/bash",
        "PATH": f"{box.path('/bin')}:{SYSTEM_PATH}",
        "TMPDIR": str(box.path("/tmp")),
        "HOSTNAME": node,
        "LABKIT_NODE": node,
    }


def _slurm_jobs(allocation: Allocation, job_id: int, box: Box) -> Iterator[Job]:
    ranges = array_ranges(allocation.request.array or "")
    if sum(map(len, ranges)) > MOST_ARRAY_TASKS:
        raise Mistake(f"The check runs an array of at most {MOST_ARRAY_TASKS} tasks.")
    indices = sorted(set(chain(*ranges)))
    folder = box.path(allocation.options.get("chdir", "."))
    start = box.outward(str(folder)) if os.access(folder, os.X_OK) else "/tmp"  # as in Slurm
    shared = {"SLURM_SUBMIT_DIR": str(box.path(WORK)), "SCRATCH": str(box.path("/scratch"))}
    if not indices:
        yield start, shared | allocation.variables(job_id)
    for place, index in enumerate(indices):
        array = {"JOB_ID": job_id, "TASK_ID": index, "TASK_COUNT": len(indices)}
        array |= {"TASK_MIN": indices[0], "TASK_MAX": indices[-1], "TASK_STEP": ranges[0].step}
        own = {f"SLURM_ARRAY_{name}": str(value) for name, value in array.items()}
        yield start, shared | allocation.variables(job_id + place) | own


def _pbs_jobs(allocation: Allocation, job_id: int, box: Box) -> Iterator[Job]:
    (scratch := box.path(f"/scratch/job_{job_id}.pbs")).mkdir()
    variables = {
        "PBS_JOBID": f"{job_id}.pbs",
        "PBS_JOBNAME": allocation.request.name or "job.sh",
        "PBS_O_WORKDIR": box.path(WORK),
        "PBS_O_HOME": box.path(HOME),
        "SCRATCHDIR": scratch,
        "NCPUS": allocation.cpus,
    }
    yield HOME, {name: str(value) for name, value in variables.items()}


JOBS_OF = {"slurm": _slurm_jobs, "pbs": _pbs_jobs}
