"""labkit under load: a whole class at once, a long array, a huge log, and a dashboard left open.

Each is measured at two sizes, in fresh processes, on a cluster of its own. It needs 1 GB of
temporary space.
"""

import contextlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import labkit
from benchmarks.advice import CountingCluster, judge
from benchmarks.practice_cluster import report
from labkit import Job, practice
from labkit.jobs.merging import KnownJobs
from labkit.model.records import Status
from labkit.model.site import Site, load_site

Figures = dict[str, float]


def in_fresh_processes(work: Callable[[int], Figures], arguments: list[int]) -> list[Figures]:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(arguments), spawn, max_tasks_per_child=1) as pool:
        return list(pool.map(work, arguments))


def as_on_a_real_site() -> CountingCluster:
    """The practice site asks four times a second, which no shared cluster would put up with."""
    usual = Site.model_fields["poll_seconds"].default
    return CountingCluster(load_site("practice").model_copy(update={"poll_seconds": usual}))


def costs(began: float, **more: float) -> Figures:
    # ru_maxrss would include the parent's, which a new process inherits.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return {
        "seconds": time.monotonic() - began,
        "CPU seconds": time.process_time(),
        "peak MB": int(peak) * 1024 / 1e6,
        **more,
    }


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise SystemExit(otherwise)


def one_student(number: int) -> Figures:
    """Submit a job that waits for a minute, and watch it with a dashboard and a busy loop."""
    Path(str(os.getpid())).mkdir()
    os.chdir(str(os.getpid()))
    cluster, began = as_on_a_real_site(), time.monotonic()
    labkit.dashboard(cluster)
    script = cluster.save(Job(f"echo {number} | tee -a ran", memory="50M"))
    job = cluster.submit_script(script, options=["--begin=now+60"])
    submitted = time.monotonic() - began
    while not job.status().ended:
        time.sleep(0.05)
    require(job.output() == Path("ran").read_text() == f"{number}\n", "A job was lost or doubled.")
    calls = 60 * cluster.calls / (time.monotonic() - began)
    return {"scheduler calls a minute": calls, "seconds to submit": submitted}


def array_of(tasks: int) -> Figures:
    cluster, began = as_on_a_real_site(), time.monotonic()
    job = Job("echo task $SLURM_ARRAY_TASK_ID", array=f"1-{tasks}", log_folder="logs")
    done = cluster.submit(job).wait()
    printed = [line for line in done.output().splitlines() if line.startswith("task ")]
    require(printed == [f"task {n}" for n in range(1, tasks + 1)], "A task was lost or doubled.")
    require(done.state == "COMPLETED", done.summary())
    return costs(began, **{"scheduler calls": cluster.calls})


def log_of(megabytes: int) -> Figures:
    """A failed job, since that is the one whose log is also explained."""
    cluster = labkit.connect("practice-ssh")
    command = f"yes 'step 12 of many' | head -c {megabytes}MB; echo; pyhton"
    job = cluster.submit(Job(command, name="loud")).wait()
    began = time.monotonic()
    shown = job._repr_mimebundle_()["text/plain"]
    require("no command called pyhton" in shown, "The cause at the log's end was missed.")
    cluster.shell("rm loud-*.out")
    return costs(began, **{"MB shown": len(shown) / 1e6})


def dashboard_after(refreshes: int) -> Figures:
    """Slurm cannot be hurried, so these queues are made up: a job comes and one ends each time."""
    cluster = labkit.connect("practice")
    board, began = labkit.dashboard(cluster), time.monotonic()
    known = KnownJobs(lambda query: [], cluster.scheduler)
    for now in range(refreshes):
        states = enumerate(["COMPLETED"] * 5 + ["RUNNING"] * 5, start=now + 1)
        board.receive(known.update([Status(str(number), "job", state) for number, state in states]))
    return costs(began)


def show(title: str, runs: list[Figures]) -> Figures:
    print(title)
    for name in runs[0]:
        report(f"  {name}", [run[name] for run in runs], "")
    return {name: median(run[name] for run in runs) for name in runs[0]}


def at_two_sizes(title: str, work: Callable[[int], Figures], size: int, most: float) -> None:
    """`most` is for labkit's CPU time. The clock also counts Slurm's time, and the pauses."""
    small, large = (
        show(title.format(n), in_fresh_processes(work, [n])) for n in (size // 10, size)
    )
    judge("CPU time, at ten times the size", large["CPU seconds"] / small["CPU seconds"], most)
    judge("peak memory, at ten times the size", large["peak MB"] / small["peak MB"], 1.2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["LABKIT_HOME"] = folder
        try:
            practice.up()
            at_two_sizes("A dashboard after {:,} refreshes", dashboard_after, 17_280, most=12)
            few, many = (
                show(f"Each of {n} students", in_fresh_processes(one_student, list(range(n))))
                for n in (3, 30)
            )
            calls = "scheduler calls a minute"
            judge("calls of each, among 30 / among 3", many[calls] / few[calls], 1.2)
            at_two_sizes("Showing a job that printed {:,} MB", log_of, 1000, most=2)
            at_two_sizes("An array of {:,} tasks", array_of, 1000, most=12)
        finally:
            practice.down()


if __name__ == "__main__":
    main()
