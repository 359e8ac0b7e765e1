"""The doctor's jobs: small ones whose right answer is known, submitted side by side."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from labkit.cluster import Cluster, SubmittedJob, session_of
from labkit.connection.ssh_client import user_on
from labkit.errors import CommandFailed, LabkitError, WaitTimeout
from labkit.jobs.room import reservations_on
from labkit.model.job import Job
from labkit.site_setup.diagnosis import Checked, Failed, checked

SEED = 42
SECONDS_FOR_A_REASON = 10  # by then, the scheduler has said why a job waits
# The random stream never changes, so each trial's samples have one right number of hits.
RIGHT_HITS = {1000: 794, 10**6: 785_856}
ONE_NODE, MPI, GPU = "one-node job", "two-node MPI job", "GPU job"
_FIXES = {
    ONE_NODE: "Check that compute nodes see the work folder and the environment.",
    MPI: "Set `mpi_launcher` to one that fits the MPI library. docs/sites.md has the usual ones.",
    GPU: "Check `gpu_request`, `gpu_type` and the partition. Run `labkit site install --gpu`.",
}


def _pi(backend: str, samples: int, **resources: Any) -> Job:
    command = f"python -m labkit pi --backend {backend} --samples {samples} --seed {SEED} --json"
    return Job(command, name=f"doctor-{backend}", memory="1G", time="5", **resources)


def trials_for(cluster: Cluster) -> dict[str, Job | str]:
    """Each trial's job, or the reason why it cannot run on this site."""
    site, trials = cluster.site, dict[str, Job | str]()
    trials[ONE_NODE] = _pi("numba", 10**6)
    partition = cluster.hardware().partition(site.partitions.get("cpu"))
    has_two = partition and partition.max_nodes > 1 and site.limits.nodes != 1
    trials[MPI] = _pi("mpi", 10**6, nodes=2, tasks=2) if has_two else "No job can have two nodes."
    has_gpus = "gpu" in site.partitions and site.limits.gpus != 0
    trials[GPU] = _pi("cuda", 1000, gpus=1) if has_gpus else "The site file names no gpu partition."
    return trials


def check_with_jobs(
    cluster: Cluster, trials: dict[str, Job | str], minutes: float
) -> Iterator[Checked]:
    """Submit the trials together, and yield the outcome of each."""
    deadline = time.monotonic() + 60 * minutes
    with _tidy_folder(cluster) as (cluster, folder, submitted):
        refused = {}
        for name, job in trials.items():
            if isinstance(job, Job):
                submit = partial(_submit, cluster, job, folder, submitted, name)
                refused[name] = checked(name, submit, _FIXES[name])
        for name, job in trials.items():
            if isinstance(job, str):
                yield Checked(name, True, f"Not tried. {job}")
            elif name in submitted:
                yield checked(
                    name,
                    partial(_counts_rightly, cluster, name, job, submitted[name], deadline),
                    _FIXES[name],
                )
            else:
                yield refused[name]
        if ONE_NODE in submitted and submitted[ONE_NODE].status().ended:
            yield checked(
                "accounting",
                partial(_accounting, cluster, submitted[ONE_NODE]),
                "Ask the site's support.",
            )


@contextmanager
def _tidy_folder(cluster: Cluster) -> Iterator[tuple[Cluster, Path, dict[str, SubmittedJob]]]:
    """Yield a folder for the trials. At the end, cancel their jobs and remove it on both sides.

    The cluster that comes with it works inside that folder, so the user's own stays untouched.
    """
    folder, submitted = Path(f"labkit-doctor-{secrets.token_hex(3)}"), dict[str, SubmittedJob]()
    folder.mkdir()
    there = f"{session_of(cluster).connection.work_folder()}/{folder}/site"
    try:
        yield Cluster(cluster.site.model_copy(update={"work_folder": there})), folder, submitted
    finally:
        with suppress(LabkitError):
            for job in submitted.values():
                job.cancel()
            session_of(cluster).output_of(f"rm -rf {folder}")
        shutil.rmtree(folder, ignore_errors=True)


def _submit(
    cluster: Cluster, job: Job, folder: Path, submitted: dict[str, SubmittedJob], name: str
) -> str:
    script = folder / f"{job.name}.sh"
    script.write_bytes(cluster.script(job.replace(log_folder=str(folder))).encode())
    cluster.send(script.as_posix())
    submitted[name] = cluster.submit_sent(script)
    return submitted[name].id


def _fail_if_it_lacks_our_reservation(cluster: Cluster, run: SubmittedJob) -> None:
    """Do not wait for nodes that are reserved for this very user, if the site file says nothing."""
    with suppress(WaitTimeout):
        run.wait_until_started(SECONDS_FOR_A_REASON)
    if "--reservation" in run.script or "reserved" not in run.status().reason.lower():
        return
    for each in reservations_on(session_of(cluster)):
        if each.is_active and {user_on(cluster.site), cluster.site.account} & {
            *each.for_whom.split(",")
        }:
            raise Failed(
                f"{run.summary()}. Your reservation {each}. The job is cancelled.",
                f'Under [reservations] in the site file, give it to its role: cpu = "{each.name}"',
            )


def _counts_rightly(
    cluster: Cluster, name: str, job: Job, run: SubmittedJob, deadline: float
) -> str:
    if deadline - time.monotonic() > SECONDS_FOR_A_REASON:
        _fail_if_it_lacks_our_reservation(cluster, run)
    try:
        run.wait(max(0, deadline - time.monotonic()), explain=False)
    except WaitTimeout:
        fix = "Wait longer, with --minutes, or choose a quieter partition. The job is cancelled."
        raise Failed(f"{run.summary()}. {run.explain().causes_text()}", fix) from None
    lines = [line for line in run.output().splitlines() if line.startswith('{"hits"')]
    if run.state not in ("COMPLETED", "LOST") or len(lines) != 1:
        fixes = [cause.fix for cause in run.explain().causes[:1]] if run.state != "LOST" else []
        raise Failed(
            f"{run.summary()}\n{run.output(600).strip()}", " ".join([_FIXES[name], *fixes])
        )
    result = json.loads(lines[0])
    right = RIGHT_HITS[result["samples"]]
    if result["hits"] != right or (name == MPI and result["workers"] != job.tasks):
        found = f"It counted {result['hits']:,} hits with {result['workers']} workers."
        raise Failed(f"{found} The right count is {right:,}.", _FIXES[name])
    label = " The GPU is SIMULATED." if result["simulated"] else ""
    return f"{run.summary()}, with the exact count, {right:,} hits.{label}"


def _accounting(cluster: Cluster, run: SubmittedJob) -> str:
    try:
        usage = run.accounting()
    except CommandFailed as error:
        if cluster.scheduler.no_accounting_sign not in str(error):
            raise
        return "The site keeps no record of ended jobs, so `labkit report` has no figures."
    return f"Job {usage.id} is on record as {usage.state}."
