"""Lesson 13's sweep beside the same algorithm in C, and on two ranks beside one."""

import ctypes
import importlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy

from benchmarks.practice_cluster import report

ROOT = Path(__file__).parent.parent
SIZE, SWEEPS, SEED, ROUNDS = 4096, 20, 1, 9


def write_the_lessons_files(folder: Path) -> None:
    for cell in json.loads((ROOT / "notebooks/13_communication.ipynb").read_bytes())["cells"]:
        first, _, text = "".join(cell["source"]).partition("\n")
        if first.startswith("%%writefile"):
            (folder / first.split()[1]).write_text(text, encoding="utf-8")
    shutil.copy(ROOT / "tests/solutions/programs/halo.py", folder)


def compiled_c(folder: Path) -> Any:
    flags = ["-O3", "-march=native", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, ROOT / "benchmarks/ising.c", "-o", folder / "c.so"], check=True)
    update = ctypes.CDLL(str(folder / "c.so")).update
    array, number = numpy.ctypeslib.ndpointer(), ctypes.c_long
    update.argtypes = [array, number, number, array, number, number]
    return update


def seconds_for_a_sweep(strip: Any, update: Callable[[int], None]) -> float:
    began = time.perf_counter()
    for colour in (0, 1):
        strip[0], strip[-1] = strip[-2], strip[1]
        update(colour)
    return time.perf_counter() - began


def against_c(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    lesson, in_c = vars(importlib.import_module("ising")), compiled_c(folder)
    limits, ours = lesson["flip_limits"](2.0), lesson["random_strip"](0, SIZE, SIZE, SEED)
    theirs, pairs = ours.copy(), []
    for sweep in range(3 * ROUNDS + 1):
        with_numba = partial(lesson["update"], ours, 0, SEED, limits, sweep, first=1, last=SIZE)
        with_c = partial(in_c, theirs, SIZE, SEED, limits, sweep)
        pairs.append((seconds_for_a_sweep(ours, with_numba), seconds_for_a_sweep(theirs, with_c)))
    if (ours != theirs).any():
        raise SystemExit("numba and C made different lattices.")
    del pairs[0]  # numba compiled in that round
    report("numba, for one spin", [1e9 * mine / SIZE**2 for mine, _ in pairs], "ns")
    report("C, for one spin", [1e9 * other / SIZE**2 for _, other in pairs], "ns")
    report_ratio("numba's speed / C's", [other / mine for mine, other in pairs], 0.8)


def two_ranks(folder: Path) -> None:
    def run(ranks: int) -> tuple[str, float]:
        command = [Path(sys.executable).with_name("mpiexec"), "-n", ranks, sys.executable]
        command += ["ising_swap.py", SIZE, SWEEPS, SEED]
        printed = subprocess.check_output(list(map(str, command)), cwd=folder, text=True)
        [(checksum, seconds)] = re.findall(r"checksum: (\d+).*seconds: (\S+)", printed)
        return checksum, float(seconds)

    pairs = [(run(1), run(2)) for _ in range(ROUNDS)]
    if len({checksum for pair in pairs for checksum, _ in pair}) > 1:
        raise SystemExit("One rank and two made different lattices.")
    report_ratio("two ranks' speed / one's", [one[1] / two[1] for one, two in pairs], 1.7)


def report_ratio(name: str, ratios: list[float], target: float) -> None:
    report(name, ratios, "")
    print(f"  target: {target} or more", "MISSED" if median(ratios) < target else "met")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_the_lessons_files(Path(temporary))
        two_ranks(Path(temporary))
        against_c(Path(temporary))
