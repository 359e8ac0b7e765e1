"""How quickly the practice cluster starts and answers, and what it costs while idle.

It runs a cluster of its own in a temporary LABKIT_HOME, so the first start includes the download.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from labkit import practice

LABKIT = (sys.executable, "-m", "labkit")


def seconds_to_run(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def restart_seconds() -> float:
    seconds_to_run(*LABKIT, "cluster", "down")
    return seconds_to_run(*LABKIT, "cluster", "up")


def sbatch_to_first_line(folder: Path, number: int) -> float:
    """From just before sbatch is called until the script's first command runs."""
    log = folder / f"{number}.out"
    time.sleep(0.3 + number * 0.137 % 1)  # meet the scheduler at every point of its cycle
    began = time.time()
    command = ["sbatch", f"--output={log}", "--wrap=date +%s.%N"]
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | practice.environment()
    )
    while not (log.exists() and log.read_text().endswith("\n")):
        time.sleep(0.02)
    return float(log.read_text()) - began


def idle_megabytes() -> float:
    """PSS, which counts memory that processes share only once."""
    daemons = [psutil.Process(pid) for pid in practice.status().daemons.values()]
    family = [*daemons, *(child for daemon in daemons for child in daemon.children(recursive=True))]
    return sum(int(process.memory_full_info().pss) for process in family) / 1e6


def report(what: str, values: Sequence[float], unit: str = "s") -> None:
    spread = f"  (median of {len(values)}; {min(values):.2f} to {max(values):.2f})"
    print(f"{what:46}{statistics.median(values):7.2f} {unit}{spread if len(values) > 1 else ''}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LABKIT_HOME"] = folder
        try:
            report(
                "first cluster up, with any download", [seconds_to_run(*LABKIT, "cluster", "up")]
            )
            report("cluster up", [restart_seconds() for _ in range(5)])
            report("sbatch to running", [sbatch_to_first_line(Path(folder), n) for n in range(30)])
            time.sleep(2)
            report("memory of the idle cluster", [idle_megabytes()], "MB")
        finally:
            practice.down()


if __name__ == "__main__":
    main()
