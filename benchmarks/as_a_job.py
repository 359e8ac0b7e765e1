"""Send the ladder's benchmark to a site, run it on a compute node, and fetch what it wrote."""

import argparse
import contextlib
import shlex
import shutil
from pathlib import Path

import labkit

RESULTS = ("ladder.txt", "ladder.json", "ladder.png")
MINUTES_TO_START, MINUTES_FOR_A_ROUND = 5, 2
MEBIBYTES_FOR_A_PROCESS = 400


def job_for(chosen: argparse.Namespace, out: str) -> labkit.Job:
    """One task that holds all the CPUs, so that every rung runs on the same ones."""
    command = ["python", "-m", "benchmarks.pi_ladder", f"--out={out}"]
    command += [f"--workers={chosen.workers}", f"--repeats={chosen.repeats}"]
    command += ["--quick"] * chosen.quick
    command += [f"--launcher={shlex.join(chosen.launcher)}"] if chosen.launcher else []
    return labkit.Job(
        shlex.join(command),
        name="bench",
        cpus_per_task=chosen.workers,
        gpus=int(chosen.gpu),
        memory=f"{MEBIBYTES_FOR_A_PROCESS * (chosen.workers + 4)}M",
        time=str(MINUTES_TO_START + MINUTES_FOR_A_ROUND * chosen.repeats),
        inputs=["benchmarks"],
        results=[f"{out}/{name}" for name in RESULTS],
    )


def run(chosen: argparse.Namespace) -> int:
    cluster, folder = labkit.connect(chosen.site), Path(chosen.out).resolve()
    # A job's files are named from the current folder, so it is submitted from a folder of its own.
    shutil.copytree(Path(__file__).parent, folder / "job/benchmarks", dirs_exist_ok=True)
    with contextlib.chdir(folder / "job"):
        job = cluster.submit(job_for(chosen, "bench-results"))
        print(f"Job {job.id} is submitted. Waiting for it; Ctrl-C cancels it.", flush=True)
        try:
            job.wait()
        finally:
            job.cancel()
        print(job.output() + job.summary())
        if job.state != "COMPLETED":
            return 1
        shutil.copytree("bench-results", folder, dirs_exist_ok=True)
    print(f"The results are in {chosen.out}.")
    return 0
