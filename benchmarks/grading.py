"""How quickly a class is graded, beside a bare kernel and nbgrader, and how that grows."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median

import psutil
from jupyter_client.manager import start_new_kernel

from benchmarks import with_nbgrader
from benchmarks.advice import judge
from benchmarks.practice_cluster import LABKIT, report

STUDENTS = 100
WORKERS = 2
ONE_FUNCTION = "import numba\nassert numba.njit(lambda x: x + 1)(1) == 2"


def made_up_class(folder: Path, students: int) -> Path:
    file = folder / f"{students}.zip"
    command = [sys.executable, "-m", "tests.sample_class", str(file), str(students), "03"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return file


def grade(submissions: Path, out: Path) -> tuple[float, float]:
    """Seconds from start to end, and the grader's own peak memory in MB."""
    command = [*LABKIT, "grade", str(submissions), "--out", str(out), f"--workers={WORKERS}"]
    began, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        grader = psutil.Process(run.pid)
        while run.poll() is None:
            peak = max(peak, grader.memory_info().rss)
            time.sleep(0.02)
    if run.returncode:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - began, peak / 1e6


def bare_kernel_seconds() -> float:
    """Until the function has run. Stopping the kernel is not counted."""
    began = time.perf_counter()
    manager, client = start_new_kernel(stderr=subprocess.DEVNULL)
    reply = client.execute_interactive(ONE_FUNCTION)
    seconds = time.perf_counter() - began
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    if reply["content"]["status"] != "ok":
        raise SystemExit("The bare kernel could not compile its function.")
    return seconds


def scores_in(out: Path) -> dict[str, float]:
    with (out / "scores.csv").open() as sheet:
        rows = [row for row in csv.DictReader(sheet) if row["score"]]
    return {row["student"].partition("_")[0]: float(row["score"]) for row in rows}


def notebooks_in(submissions: Path, students: set[str]) -> dict[str, list[str]]:
    """The sources of each student's cells, from their last upload."""
    archive = zipfile.ZipFile(submissions)
    return {
        student: [cell["source"] for cell in json.loads(archive.read(name))["cells"]]
        for name in archive.namelist()
        if (student := name.partition("_")[0]) in students
    }


def beside_its_peers(folder: Path) -> tuple[float, float]:
    submissions = made_up_class(folder, STUDENTS)
    runs, kernels = [], []
    for turn in range(3):
        runs.append(grade(submissions, folder / f"run{turn}"))
        kernels += [bare_kernel_seconds() for _ in range(3)]
    times, peaks = zip(*runs, strict=True)
    report(f"labkit grade, {STUDENTS} students", times)
    report("  the grader's peak memory", peaks, "MB")
    report("  again, with nothing changed", [grade(submissions, folder / "run0")[0]])
    report("a bare kernel that compiles one function", kernels)
    judge("a submission / a bare kernel", median(times) / STUDENTS / median(kernels), 1)
    scores = scores_in(folder / "run0")
    if scores != scores_in(folder / "run1"):
        raise SystemExit("Two runs gave different marks.")
    notebooks = notebooks_in(submissions, set(scores))
    seconds, theirs = with_nbgrader.grade(notebooks, folder / "nbgrader", WORKERS)
    if theirs != scores:
        raise SystemExit(f"nbgrader's marks differ: {sorted(theirs.items() ^ scores.items())}")
    report(f"nbgrader autograde, {len(theirs)} students, same marks", [seconds])
    ratio = (STUDENTS / median(times)) / (len(theirs) / seconds)
    print(f"{'rate, labkit / nbgrader':46}{ratio:7.2f}     (at least 3: {_met(ratio >= 3)})")
    return median(times), median(peaks)


def _met(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:WORKERS])
    with tempfile.TemporaryDirectory() as name:
        seconds, peak = beside_its_peers(Path(name))
        large = grade(made_up_class(Path(name), 10 * STUDENTS), Path(name, "large"))
    report(f"labkit grade, {10 * STUDENTS:,} students", [large[0]])
    report("  the grader's peak memory", [large[1]], "MB")
    judge("time for each, ten times the class", large[0] / seconds / 10, 1.2)
    judge("peak memory, ten times the class", large[1] / peak, 1.2)


if __name__ == "__main__":
    main()
