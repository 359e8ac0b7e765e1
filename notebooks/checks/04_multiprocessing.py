"""The exercises of lesson 04."""

from random import Random
from typing import Any

from lab_scaling import check_pool_table
from labkit.exercises import Exercise, StudentFunction
from labkit.model import units
from labkit.montecarlo import count_hits
from script_requirements import (
    launcher_of,
    read_script,
    require,
    require_memory,
    require_minutes,
    require_one_task,
)
from value_requirements import is_number


def check_workers(answer: StudentFunction, inputs: Random) -> None:
    for _ in range(3):
        cpus, on_node = inputs.randrange(2, 33), inputs.randrange(33, 129)
        answer.expect(
            answer({"SLURM_CPUS_PER_TASK": str(cpus), "SLURM_CPUS_ON_NODE": str(on_node)}),
            cpus,
            (str(cpus), "Environment variables are text. Turn it into a number with `int`."),
            (on_node, "Read `SLURM_CPUS_PER_TASK`: other tasks share the job's CPUs on the node."),
            advice="Read it from the `environment` that you are given, not from this computer.",
        )
    advice = "With no `SLURM_CPUS_PER_TASK`, nothing was asked for: use one worker."
    answer.expect(answer({"HOME": "/home/student"}), 1, advice=advice)


def _is_list_of_pairs(shares: Any) -> bool:
    return isinstance(shares, list) and all(
        isinstance(share, list) and len(share) == 2 and all(map(is_number, share))
        for share in shares
    )


def check_split(answer: StudentFunction, inputs: Random) -> None:
    parts = inputs.randrange(5, 12)
    uneven = parts * inputs.randrange(10, 1000) + inputs.randrange(2, parts)
    for samples, count in ((10, 3), (uneven, parts), (parts * 7, parts), (2, 4), (uneven, 1)):
        shares = answer(samples, count)
        if not _is_list_of_pairs(shares) or len(shares) != count:
            raise answer.mistake(f"should give a list of {count} pairs `(start, count)`.")
        if problem := _split_problem(shares, samples):
            raise answer.mistake(f"gave `{shares}`. {problem}")


def _split_problem(shares: list[list[int]], samples: int) -> str:
    starts, sizes = ([share[place] for share in shares] for place in (0, 1))
    if any(type(number) is not int for number in starts + sizes):
        return "Samples come in whole numbers. Divide with `//`, not `/`."
    if sizes[-1] == samples and sizes[:-1] == starts[1:] and sum(sizes) > samples:
        return "Each pair should hold a start and a count, not a start and an end."
    if sum(sizes) < samples:
        return f"That is {sum(sizes)} samples in all: the remainder is lost."
    if sum(sizes) > samples:
        return f"That is {sum(sizes)} samples in all. Only some shares get one extra."
    if any(start != sum(sizes[:place]) for place, start in enumerate(starts)):
        return "The first share starts at 0, and each other where the one before it ends."
    if max(sizes) - min(sizes) > 1:
        return "All will wait for the largest share. Spread the remainder, one sample each."
    return ""


def check_worker_hits(answer: StudentFunction, inputs: Random) -> None:
    for workers in (2, 3, 7, 5, 4, 6):
        samples, seed = workers * inputs.randrange(300, 600) + workers - 1, inputs.randrange(10**6)
        hits = [answer(worker, workers, samples, seed) for worker in range(workers)]
        whole = count_hits(samples, seed, backend="numpy")
        if not all(map(is_number, hits)):
            raise answer.mistake("should return one number: this worker's hits.")
        if max(hits) > samples / workers + 1:
            raise answer.mistake(
                f"and the other workers gave `{hits}`. Each counts only its share."
            )
        if sum(hits) != whole:
            advice = (
                "They all count the same samples. Pass your share's `start` to `count_hits`."
                if max(hits) - min(hits) <= 1
                else "Call `count_hits(count, seed, start)` in this order, with the same seed."
            )
            raise answer.mistake(
                f"and the other workers gave `{hits}`, in all {sum(hits)}. One worker alone "
                f"counts {whole}. {advice}"
            )


def check_pool_script(text: str, _: Random) -> None:
    script = read_script(text)
    require_one_task(script.request)
    require(script.request.cpus_per_task == 3, "Ask for three CPUs, with `--cpus-per-task`.")
    require_memory(script.request, 900 * units.MIB, cpus_on_a_node=3)
    require_minutes(script.request, 5)
    launcher_of(script, "python pi_stream.py 10000000 1")


def check_amdahl(answer: StudentFunction, inputs: Random) -> None:
    for _ in range(4):
        serial, workers = inputs.randrange(1, 40) / 100, inputs.randrange(2, 65)
        time = serial + (1 - serial) / workers
        answer.expect(
            answer(serial, workers),
            1 / time,
            (time, "That is the time that is left. The speed-up is 1 divided by it."),
            (1 / (1 - serial + serial / workers), "You swapped the serial and the parallel part."),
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
