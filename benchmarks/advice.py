"""How quickly check, explain and the dashboard answer, and how that grows with the work.

It runs a cluster of its own, and writes a log of 1 GB, both in a temporary folder.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import labkit
from benchmarks.practice_cluster import report, seconds_to_run
from labkit import practice
from labkit.cluster import session_of
from labkit.connection import Reply
from labkit.model.records import Status
from labkit.model.site import Site, load_site
from labkit.schedulers.slurm import slurm_commands
from labkit.widgets.dashboard import Dashboard

# Its words include many that rules look for, which is the slow case.
LOG_LINE = "2026-01-05 10:00:{:02} epoch {} error {:.5f}, no failed job or file; memory 12 GB\n"
EXPLAIN = """import labkit, re, sys, time
labkit.explain_text("")
began = time.perf_counter()
assert labkit.explain_file(sys.argv[1]).causes[0].code == "segfault"
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - began, int(peak) * 1024 / 1e6)
"""


def milliseconds(work: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - began))
    return times


def judge(what: str, value: float, most: float) -> None:
    print(f"{what:46}{value:7.2f}     (at most {most:g}: {'met' if value <= most else 'MISSED'})")


def check(cluster: labkit.Cluster) -> None:
    job = labkit.Job("module load python\nlabkit pi --workers 8", tasks=4, nodes=2)
    form, script = labkit.job_form(job, cluster), cluster.script(job)
    report("check of a form's script", milliseconds(lambda: labkit.check_script(script), 200), "ms")
    keys = milliseconds(lambda: form.set(command=f"{form.job.command}0"), 200)
    report("a keystroke in the form, with its check", keys, "ms")
    judge("the slowest keystroke, in ms", max(keys), 50)
    for lines in (1000, 10_000):
        text = script + "srun python pi.py --seed $SEED > out.txt\n" * lines
        times = milliseconds(partial(labkit.check_script, text), 5)
        report(f"check of {lines:,} commands", times, "ms")


def explain_log(megabytes: int) -> tuple[float, float]:
    """Seconds and peak megabytes, in a fresh process. The only cause is on the last line."""
    block = "".join(LOG_LINE.format(n % 60, n, 1 / (n + 1)) for n in range(20_000))[: 10**6]
    with Path("job.log").open("w") as log:
        log.writelines([block] * megabytes)
        log.write("\nSegmentation fault\n")
    answer = subprocess.check_output([sys.executable, "-c", EXPLAIN, "job.log"])
    seconds, peak = map(float, answer.split())
    report(f"explain of {megabytes:,} MB", [seconds])
    report("  its peak memory", [peak], "MB")
    report("  grep for that one cause", [seconds_to_run("grep", "-ci", "segmentation", "job.log")])
    return seconds, peak


def explain() -> None:
    small, large = explain_log(100), explain_log(1000)
    judge("time for each MB, at 1 GB / at 100 MB", large[0] / small[0] / 10, 1.2)
    judge("peak memory, at 1 GB / at 100 MB", large[1] / small[1], 1.1)


class CountingCluster(labkit.Cluster):
    """Counts the commands that go to the scheduler."""

    calls = 0

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        connection = session_of(self).connection
        run = connection.run

        def counting(commands: str, *arguments: Any, **options: Any) -> Reply:
            self.calls += bool(re.search(r"\b(sbatch|squeue|sacct|scontrol|sinfo) ", commands))
            return run(commands, *arguments, **options)

        vars(connection)["run"] = counting


class CountingDashboard(Dashboard):
    refreshes = 0

    def receive(self, queue: list[Status]) -> None:
        super().receive(queue)
        self.refreshes += 1


def dashboard() -> None:
    cluster = CountingCluster(load_site("practice"))
    array = cluster.ask("sbatch --parsable --begin=now+1day --array=0-999 --wrap=true").strip()
    # Waiting tasks share one row. A change gives each its own, as running would.
    cluster.ask(f"scontrol update JobId={array}_[0-998] Nice=1")
    board = CountingDashboard(cluster)
    cluster.calls = board.refreshes = 0  # opening it also asks accounting
    while board.refreshes < 10:
        time.sleep(0.01)
    judge("scheduler calls for each dashboard refresh", cluster.calls / board.refreshes, 1)
    board.close()
    ours, bare = [], []
    for _ in range(15):
        ours += milliseconds(lambda: board.receive(cluster.watcher._refresh()), 1)
        bare += milliseconds(lambda: cluster.shell(slurm_commands.QUEUE), 1)
    report(f"a refresh, with {len(cluster.jobs()):,} tasks in squeue", ours, "ms")
    report("  its squeue alone", bare, "ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["LABKIT_HOME"] = folder
        explain()
        try:
            practice.up()
            check(labkit.connect("practice"))
            dashboard()
        finally:
            practice.down()


if __name__ == "__main__":
    main()
