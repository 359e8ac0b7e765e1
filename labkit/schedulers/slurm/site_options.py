"""Bring the site file's account, QOS and reservations to jobs that labkit did not write."""

from __future__ import annotations

from typing import TYPE_CHECKING

from labkit.model.script import Script

if TYPE_CHECKING:  # only named here, so `labkit check --offline` need not load it
    from labkit.model.site import Site

# Some sites set these, so that a job or a step starts with none of the variables set before it.
PASS_SETTINGS_ON = (
    "unset SBATCH_EXPORT SLURM_EXPORT_ENV SRUN_EXPORT_ENV  # let jobs inherit the settings above",
)

# SBATCH_RESERVATION would apply to every job, and a GPU job cannot run on reserved CPU nodes.
_WITH_RESERVATIONS = r"""
# sbatch, srun and salloc get --reservation=NAME, where the job's partition has one for the course.
course_flags() {
    local program=$1 asked partition gpu=cpu
    shift; set -- "${@/#--quiet/-v}"; set -- "${@/#-Q/-v}"
    asked=$(command "$program" -v --test-only "$@" 2>&1 | tr -d ' ') || true  # submits nothing
    case $asked in
        *:reservation:*|*:jobid:*) return ;;
        *scriptisempty*) echo no-script; return ;;
        *:gres:gpu*|*:gres:gres[:/]gpu*|*:gres:*shard*|*:gpus*) gpu=gpu ;;
    esac
    partition=$(printf '%s\n' "$asked" | sed -n 's/^[a-z]*:partition://p')
    case $partition/$gpu in
CASES
    esac
}
sbatch() {
    local flags script
    flags=$(course_flags sbatch "$@" </dev/null)
    if [ "$flags" = no-script ]; then  # it comes on standard input, which can be read only once
        script=$(cat)
        command sbatch $(course_flags sbatch "$@" <<<"$script") "$@" <<<"$script"
    else
        command sbatch $flags "$@"
    fi
}
srun() { command srun $([ -n "${SLURM_JOB_ID-}" ] || course_flags srun "$@" </dev/null) "$@"; }
salloc() { command salloc $(course_flags srun "$@" true </dev/null) "$@"; }
"""


def options_for(script: Script, site: Site) -> list[str]:
    """Options of sbatch for whatever the site file gives and the script does not set itself."""
    named = _account_and_qos(site).items()
    options = [f"--{name}={value}" for name, value in named if name not in script.options]
    if "reservation" not in script.options:
        request = script.request
        options += _reservation_options(site, request.partition, request.gpus + request.shards > 0)
    return options


def defaults_in_bash(site: Site) -> list[str]:
    """Lines after which a typed sbatch, srun or salloc gets the same."""
    lines = [
        f"export {prefix}_{name.upper()}={value}"
        for name, value in _account_and_qos(site).items()
        for prefix in ("SBATCH", "SLURM", "SALLOC")  # srun reads the SLURM_ ones
    ]
    partitions = [None, *dict.fromkeys(map(site.partition, site.reservations))]
    cases = [
        f"        {partition or ''}/{role}) echo {' '.join(options)} ;;"
        for partition in partitions
        for role in ("cpu", "gpu")
        if (options := _reservation_options(site, partition, role == "gpu"))
    ]
    return [*lines, _WITH_RESERVATIONS.replace("CASES", "\n".join(cases))] if cases else lines


def _account_and_qos(site: Site) -> dict[str, str]:
    return {name: value for name, value in (("account", site.account), ("qos", site.qos)) if value}


def _reservation_options(site: Site, partition: str | None, wants_gpu: bool) -> list[str]:
    # The reserved nodes need not be in the default partition, so name the role's.
    lacks_one = site.reservations and not partition
    named = {
        "partition": site.partitions.get("gpu" if wants_gpu else "cpu") if lacks_one else None,
        "reservation": site.reservation_for(partition, wants_gpu),
    }
    return [f"--{name}={value}" for name, value in named.items() if value]
