"""The labs of lessons 12 to 14. Each works the student's lattice out again from their seed."""

import re
import zlib
from collections.abc import Iterator
from functools import cache
from random import Random

import numpy

from ising_reference import Spins, energy, random_spins, simulate, sweep
from lab_requirements import (
    NUMBER,
    line_in,
    log_of,
    number,
    require_result,
    require_shape,
    tasks_of_steps,
)
from labkit.exercises import Mistake
from labkit.model.lab_record import LONGEST_RESULT, LabRecord
from labkit.model.units import MIB


def _after_each_sweep(size: int, sweeps: int, temperature: float, seed: int) -> Iterator[Spins]:
    spins = random_spins(size, seed)
    for done in range(sweeps):
        sweep(spins, temperature, seed, done + 1)
        yield spins


@cache
def _sum_of_energies(seed: int) -> int:
    return sum(map(energy, _after_each_sweep(128, 400, 2.5, seed)))


def check_profile_lab(record: LabRecord, _: Random) -> tuple[float, str]:
    require_shape(record.job, cpus=1, mib=250, minutes=4)
    log = log_of(record)
    if len(log.splitlines()) > 40:
        raise Mistake("The log has over 40 lines. Keep only the top of the output, with `head`.")
    pattern = rf"The energies of {NUMBER} sweeps add up to -?{NUMBER}"
    sweeps, total = map(number, line_in(log, pattern, "spins_mended.py"))
    if sweeps != 400:
        raise Mistake(f"The job made {sweeps} sweeps. The lab asks for 400.")
    found = -total if "add up to -" in log else total
    require_result(record, found, _sum_of_energies(record.seed), "The sum of the energies")
    rows = re.findall(r"(?m)([0-9]{1,9}\.[0-9]+) +\S+ +\S+\.py:[0-9]+\((sweep|energy)\)$", log)
    seconds = {name: float(cumulative) for cumulative, name in rows}
    if "sweep" not in seconds:
        raise Mistake(
            "The log has no row of a profile for `sweep`. Run the program under `cProfile`, sort "
            "by `tottime`, and keep about 20 lines."
        )
    if seconds.get("energy", 0) > 2 * seconds["sweep"]:
        raise Mistake(
            "`energy` still takes far longer than `sweep`. Run `spins_mended.py`, with an answer "
            "to 12.1 that passes."
        )
    return 1, "The result is unchanged, and the hot spot has gone."


def check_placement_lab(record: LabRecord, _: Random) -> None:
    require_shape(record.job, nodes=2, cpus=6, mib=1024, minutes=5)
    steps = sorted((step.tasks, step.nodes) for step in record.job.steps if step.name.isdigit())
    if steps != [(3, 1), (3, 2)]:
        seen = "; ".join(f"{tasks} on {nodes}" for tasks, nodes in steps) or "none"
        raise Mistake(
            "The lab asks for two steps: 3 tasks on 1 node, and 3 on 2. Accounting shows these: "
            f"{seen}. Give each `srun` its own `--ntasks` and `--nodes`."
        )
    found = re.findall(r"ranks: 3 +rows: (\S+) +checksum: ([0-9]+)", log_of(record))
    if [rows for rows, _ in found] != ["33+33+34"] * 2:
        raise Mistake(
            "The log must have two results of `ising_swap.py`, each for 3 ranks and a size of 100. "
            "Read it in the card above."
        )
    lattice = list(_after_each_sweep(100, 20, 2.0, record.seed))[-1]
    right = str(zlib.crc32(lattice.astype(numpy.int8).tobytes()))
    what = "The checksum, which needs 20 sweeps and a right `halo.py`,"
    require_result(record, {checksum for _, checksum in found}, {right}, what)


def scan_temperatures(count: int) -> list[float]:
    return [float(each) for each in numpy.linspace(1.6, 3.0, count)]


@cache
def scan_row(size: int, sweeps: int, temperature: float, seed: int) -> str:
    """One line of scan_serial.py's output."""
    mean_energy, magnetisation = simulate(size, sweeps, temperature, seed)
    return f"{temperature:.3f} {mean_energy:.5f} {magnetisation:.5f}"


def check_study_lab(record: LabRecord, _: Random) -> None:
    job = record.job
    require_shape(job, cpus=4, mib=None, minutes=5)
    if not 0 < job.memory_bytes <= 800 * MIB:
        raise Mistake(
            f"The job asked for {job.memory_bytes // MIB} MiB. Measure what four ranks need, and "
            "ask for a little more than that, with `--mem`."
        )
    started = sorted(tasks_of_steps(job))
    if not {1, 2, 3, 4} <= set(started):
        raise Mistake(
            f"Accounting shows completed steps of {started} tasks. The lab asks for an `srun` with "
            "each of 1, 2, 3 and 4."
        )
    log = log_of(record)
    rows = re.findall(r"(?m)^(?: *0: )?([0-9]\.[0-9]{3} -?[0-9]\.[0-9]{5} [0-9]\.[0-9]{5})$", log)
    is_cut = len(log.encode()) >= LONGEST_RESULT  # then the record has only the log's end
    if len(rows) < (12 if is_cut else 48) or rows != (rows[-12:] * len(started))[-len(rows) :]:
        raise Mistake(
            f"The log has {len(rows)} rows of results. Each step must print the same table of 12 "
            "rows into it, once." + " Print anything long before the tables." * is_cut
        )
    # One row shows whose scan it is, and all twelve would take the grader seconds a student.
    require_result(record, rows[-1], scan_row(64, 800, 3.0, record.seed), "The table")
