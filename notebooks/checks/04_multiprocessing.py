"""The exercises of lesson 04."""

from random import Random
from typing import Any

from lab_scaling import check_pool_table
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_script
from labkit.model import units
from labkit.montecarlo import count_hits
from node_harness import on_a_large_node
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_one_task,
    require_ran,
)
from value_requirements import is_number


def check_workers(answer: StudentFunction, inputs: Random) -> None:
    for cpus in (3, 1, 12, 256, inputs.randrange(13, 100)):
        answer.expect(
            answer({"SLURM_CPUS_PER_TASK": str(cpus), "SLURM_CPUS_ON_NODE": str(2 * cpus)}),
            cpus,
            (str(cpus), "Environment variables are text. Turn it into a number with `int`."),
            (2 * cpus, "Read `SLURM_CPUS_PER_TASK`: other tasks share the job's CPUs on the node."),
            advice="Return the `SLURM_CPUS_PER_TASK` of the `environment` that you are given.",
        )
    advice = "With no `SLURM_CPUS_PER_TASK`, nothing was asked for: use one worker."
    for others in ({"HOME": "/home/student"}, {}, {"SLURM_CPUS_ON_NODE": "8", "SLURM_NTASKS": "8"}):
        answer.expect(answer(others), 1, ("1", "That is text. Return a number."), advice=advice)


def _is_list_of_pairs(shares: Any) -> bool:
    return isinstance(shares, list) and all(
        isinstance(share, list) and len(share) == 2 and all(map(is_number, share))
        for share in shares
    )


def check_split(answer: StudentFunction, inputs: Random) -> None:
    usual = ((10, 3), (1003, 7), (11, 4), (10, 4), (12, 4), (2, 4), (1, 3), (5, 5), (7, 1))
    inexact = ((15, 11), (29, 7))  # as a float, `samples / parts * parts` is not `samples` here
    for samples, count in (*usual, *inexact, (8 * inputs.randrange(10, 1000) + 3, 8)):
        shares = answer(samples, count)
        if not _is_list_of_pairs(shares) or len(shares) != count:
            problem = f"It should be a list of {count} pairs `(start, count)`."
        else:
            problem = _split_problem(shares, samples)
        if problem:
            raise answer.mistake(f"gave `{shares!r:.200}`. {problem}")


def _split_problem(shares: list[list[int]], samples: int) -> str:
    starts, sizes = ([share[place] for share in shares] for place in (0, 1))
    if any(type(number) is not int for number in starts + sizes):
        return "Samples come in whole numbers. `//` gives an `int`, and `/` does not."
    if sizes[-1] == samples and sizes[:-1] == starts[1:] and sum(sizes) > samples:
        return "Each pair should hold a start and a count, not a start and an end."
    if sum(sizes) == samples - samples % len(shares) < samples:
        return f"That is {sum(sizes)} samples in all: the remainder is lost."
    if sum(sizes) != samples:
        return f"The counts add up to {sum(sizes)}, and not to {samples}."
    if any(sizes[place] and start != sum(sizes[:place]) for place, start in enumerate(starts)):
        return "The first share starts at 0, and each other where the one before it ends."
    if max(sizes) - min(sizes) > 1:
        return "All will wait for the largest share. Spread the remainder, one sample each."
    return ""


def check_worker_hits(answer: StudentFunction, inputs: Random) -> None:
    # Between them, the fixed seeds show a sample that is lost or counted twice at any boundary.
    fixed = [(3, 9002, 1), (2, 6000, 2), (1, 500, 3), *((4, 43, seed) for seed in range(4, 12))]
    for workers, samples, seed in (*fixed, (4, 2003, inputs.randrange(10**6))):
        hits = []
        for worker in range(workers):
            hits.append(answer(worker, workers, samples, seed))
            if not is_number(hits[-1]):
                raise answer.mistake(f"gave `{hits[-1]!r:.60}`. Return this worker's hits.")
        if problem := _shares_problem(hits, samples, seed):
            raise answer.mistake(f"and the workers before it gave `{hits}`. {problem}")


def _shares_problem(hits: list[int], samples: int, seed: int) -> str:
    workers = len(hits)

    def hits_before(sample: int) -> int:
        return count_hits(max(sample, 0), seed, backend="numpy")

    if max(hits) >= samples / workers + workers:
        return f"A worker counts only its share, which has about {samples // workers} samples."
    if sum(hits) != (whole := hits_before(samples)):
        problem = f"That is {sum(hits)} in all, but one worker alone counts {whole}."
        first_share = [hits_before(samples // workers + extra) for extra in (0, 1)]
        if workers > 1 and all(each in first_share for each in hits):
            return f"{problem} All have the hits of the same samples, the first. Pass `start` on."
        return f"{problem} Each needs `count_hits(count, seed, start)`, with the same seed."
    for worker in range(1, workers):
        # Where a share ends depends on who gets the remainder, and 04.2 has judged that already.
        end = samples * worker // workers
        if not hits_before(end - workers) <= sum(hits[:worker]) <= hits_before(end + workers):
            return f"The sum is right, but worker {worker - 1} does not have its own share's hits."
    return ""


def check_pool_script(text: str, _: Random) -> None:
    job = read_job(text)
    require_one_task(job, cpus=3)
    require_memory(job, 900 * units.MIB)
    require_minutes(job, 5, or_fewer=True)
    [start] = require_ran(run_script(text, ["pi_stream.py"]), "python pi_stream.py 10000000 1")
    require(
        start.environment.get("SLURM_CPUS_PER_TASK") == "3",
        "The program takes its number of workers from `SLURM_CPUS_PER_TASK`, which was not 3. "
        "Slurm sets it from `--cpus-per-task`.",
    )


def check_amdahl(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.randrange(1, 30) / 100, inputs.randrange(8, 65))
    edges = ((0.0, 16), (1.0, 4), (0.3, 1))
    for serial, workers in ((0.1, 8), (0.93, 3), (0.003, 999), *edges, drawn):
        time = serial + (1 - serial) / workers
        answer.expect(
            answer(serial, workers),
            1 / time,
            (time, "That is the time that is left. The speed-up is 1 divided by it."),
            (1 / (1 - serial + serial / workers), "That has the serial and parallel part swapped."),
            (1 / (serial + 1 / workers), "Only the parallel part, `1 - serial`, is shared out."),
        )


EXERCISES = (
    Exercise(
        id="04.1",
        name="workers_for",
        kind="function",
        points=1,
        check=check_workers,
        hint="`environment.get(NAME, DEFAULT)` reads a dict without failing on a missing key.",
        harness=on_a_large_node,
    ),
    Exercise(
        id="04.2",
        name="split",
        kind="function",
        points=3,
        check=check_split,
        hint="`size, extra = divmod(samples, parts)`. The first `extra` shares get `size + 1`. "
        "Keep a running `start`.",
    ),
    Exercise(
        id="04.3",
        name="worker_hits",
        kind="function",
        points=2,
        check=check_worker_hits,
        hint="`split(samples, workers)[worker]` is this worker's `(start, count)`. Then call "
        "`count_hits(count, seed, start)`.",
        needs=("04.2",),
    ),
    Exercise(
        id="04.4",
        name="pool_script",
        kind="script",
        points=2,
        check=check_pool_script,
        hint="Begin with `#!/bin/bash`. A pool is one task with several CPUs. `--mem` is for the "
        "whole pool, not for each worker.",
    ),
    Exercise(
        id="04.5",
        name="speed_up",
        kind="function",
        points=2,
        check=check_amdahl,
        hint="Let the job take 1 on one worker. The part `serial` stays, and the rest is divided.",
    ),
    Exercise(
        id="04.6",
        name="my_curve",
        kind="prose",
        points=2,
        hint="Compare the number of workers with the real cores. What does a worker do first?",
    ),
    Exercise(
        id="04.7",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_pool_table,
        hint="Loop over `1 2 3 4`, and give the program the loop's variable and then the seed.",
    ),
)
