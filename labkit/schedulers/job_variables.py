"""The environment variables that a scheduler sets inside a job.

labkit may itself run in a job, and the jobs that it submits from there must not inherit these.
"""

import os

# These describe the surrounding job, and would break a job that is submitted from it.
OF_A_JOB = (
    *("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "LABKIT_SIMULATED_GPU"),
    *("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "NCPUS", "SLURMD_NODENAME", "TMPDIR"),
    *("PMI_FD", "PMI_JOBID", "PMI_RANK", "PMI_SIZE"),
)
FIND_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")

# Lines of bash that unset them, and whatever else changes what Slurm's commands print or act on.
CLEAN_UP = f"""\
[ -z "$SLURM_JOB_ID$PBS_JOBID$LABKIT_IN_A_JOB" ] ||
    unset {" ".join(OF_A_JOB)} ${{!SRUN_@}} ${{!PMIX_@}}
for name in ${{!SLURM_@}} ${{!SQUEUE_@}} ${{!SACCT_@}} ${{!SINFO_@}} ${{!SCANCEL_@}}; do
    case $name in {"|".join(FIND_THE_CLUSTER)}) ;; *) unset "$name" ;; esac
done
unset MPLBACKEND NUMBA_ENABLE_CUDASIM FORCE_COLOR CLICOLOR_FORCE CDPATH LABKIT_DEBUG
export SLURM_BITSTR_LEN=0 USER="${{USER:-$(id -un)}}"
"""


# A user's settings for a real cluster, such as an account, would send a practice job astray.
FOR_ANOTHER_CLUSTER = ("SBATCH_", "SALLOC_", "SLURM_CLUSTERS", "SLURM_CONF_SERVER", "SLURM_JWT")
FORGET_OTHER_CLUSTERS = f"unset {' '.join(f'${{!{start}@}}' for start in FOR_ANOTHER_CLUSTER)}\n"


def set_for_another_cluster() -> list[str]:
    """The names of such variables in this program's environment, and those for a typed srun."""
    for_srun = (
        *("SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_QOS", "SLURM_RESERVATION", "SLURM_MPI_TYPE"),
        *("SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"),
    )
    return sorted(name for name in os.environ if name.startswith((*FOR_ANOTHER_CLUSTER, *for_srun)))


def job_around_us() -> str | None:
    """The id of the job in which this program runs, if it runs in one."""
    return os.environ.get("SLURM_JOB_ID") or os.environ.get("PBS_JOBID")


def without_the_job(variables: dict[str, str]) -> dict[str, str]:
    """The variables less the surrounding job's, which a typed sbatch would pass on to its job."""
    kept = (*FIND_THE_CLUSTER, "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
    return {
        name: value
        for name, value in variables.items()
        if name in kept or not (name in OF_A_JOB or name.startswith(("SLURM_", "SRUN_", "PMIX_")))
    } | {"LABKIT_IN_A_JOB": "1"}


def submitted_from() -> str | None:
    """The login node from which the surrounding job was submitted."""
    return os.environ.get("SLURM_SUBMIT_HOST") or os.environ.get("PBS_O_HOST")
