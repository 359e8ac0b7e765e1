"""Measure labkit's back ends beside their peers. Run it as: python -m benchmarks.pi_ladder"""

import argparse
import json
import os
import platform
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from benchmarks import as_a_job, fresh_process, peers, targets
from benchmarks.runners import all_runners
from labkit.errors import BadInput, LabkitError
from labkit.ladder import Ladder
from labkit.ladder.timing import SEED, Run, Runner, race
from labkit.montecarlo.arguments import MOST_WORKERS, whole_number
from labkit.montecarlo.work import default_workers, usable_cpus

QUICK_IS_SMALLER_BY = 2**8


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("--workers", default="2", help="threads, processes and ranks (default: 2)")
    add("--repeats", default="7", help="timed rounds (default: 7)")
    add("--quick", action="store_true", help="tiny sizes, only to see that it all runs")
    add("--launcher", type=shlex.split, help="such as 'mpiexec -n 2' (default: srun in a job)")
    add("--out", default="build/bench", help="the folder for the results (default: build/bench)")
    add("--site", help="run as a job on this site")
    add("--gpu", action="store_true", help="with --site: ask for a GPU too")
    chosen = parser.parse_args()
    chosen.workers = whole_number("--workers", chosen.workers, 2, MOST_WORKERS)
    chosen.repeats = whole_number("--repeats", chosen.repeats, 1, 1000)
    if chosen.gpu and not chosen.site:
        raise BadInput("--gpu is for a job, with SITE=. Here, any GPU is found without it.")
    return chosen


def usual_launcher(workers: int) -> str:
    if "SLURM_JOB_ID" in os.environ:
        return f"srun --nodes=1 --ntasks={workers} --cpus-per-task=1"
    return f"mpiexec -n {workers}"


def announced(runner: Runner) -> Runner:
    def run(samples: int) -> Run:
        result = runner.run(samples)
        print(f"{runner.name:24}{samples:16,} samples in {result.seconds:.3f} s", file=sys.stderr)
        return result

    return replace(runner, run=run)


def peak_memory(ladder: Ladder, workers: int, launcher: Sequence[str]) -> dict[str, list[int]]:
    """Each back end's peak at a tenth of its rung's samples, and at all of them."""
    peaks: dict[str, list[int]] = {}
    for rung in (rung for rung in ladder.rungs if rung.owner == "labkit"):
        backend, tenth = rung.name.removeprefix("labkit "), rung.samples // 10
        how = (1, launcher) if backend == "mpi" else (workers, ())
        sizes = () if rung.missing else (tenth, 10 * tenth)
        peaks[rung.name] = [fresh_process.count(backend, n, SEED, *how).peak_bytes for n in sizes]
    return peaks


def software() -> str:
    from labkit.montecarlo import kernel

    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "mpi4py"))
    built = f"numba for {kernel.CPU} in {kernel.LANES} lanes; {shlex.join(peers.c_compiler())}"
    return f"Python {platform.python_version()}, {packages}; {built}"


def measure(chosen: argparse.Namespace) -> int:
    folder = Path(chosen.out)
    folder.mkdir(parents=True, exist_ok=True)
    launcher = chosen.launcher or usual_launcher(chosen.workers).split()
    runners = all_runners(chosen.workers, launcher, QUICK_IS_SMALLER_BY if chosen.quick else 1)
    ladder = race([announced(runner) for runner in runners], chosen.repeats)
    if chosen.quick:  # this line heads the table and the plot
        ladder.machine += "; QUICK RUN, too small to judge speed"
    print("Measuring peak memory.", file=sys.stderr)
    peaks = peak_memory(ladder, chosen.workers, launcher)
    ratios = targets.speed_ratios(ladder, chosen.workers)
    ratios += [targets.memory_ratio(name, sizes) for name, sizes in peaks.items()]
    notes = (wrong := targets.disagreements(ladder)) + cautions(chosen)

    table = "\n".join([software(), str(ladder), "", *map(str, ratios), *notes])
    print(table)
    (folder / "ladder.txt").write_text(table + "\n", encoding="utf-8")
    record = ladder.model_dump() | {
        "software": software(),
        "ratios": [ratio.model_dump() | {"verdict": ratio.verdict} for ratio in ratios],
        "peak_memory_bytes": peaks,
        "notes": notes,
    }
    (folder / "ladder.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    ladder.plot().savefig(folder / "ladder.png", dpi=110)
    print(f"Wrote ladder.txt, ladder.json and ladder.png in {folder}.")
    return 1 if wrong else 0


def cautions(chosen: argparse.Namespace) -> list[str]:
    cpus = min(default_workers(), usable_cpus())
    return [f"{chosen.workers} workers had to share {cpus} CPUs."] if chosen.workers > cpus else []


def main() -> int:
    try:
        chosen = options()
        return as_a_job.run(chosen) if chosen.site else measure(chosen)
    except (LabkitError, OSError) as error:
        print(error, file=sys.stderr)
        return getattr(error, "exit_status", 1)


if __name__ == "__main__":
    sys.exit(main())
