"""The exercises of lesson 05."""

import math
from random import Random

from darts import hits_among, random_points
from lab_checks import check_gpu_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_script
from labkit.model import units
from numpy_harnesses import launch
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_one_task,
    require_ran,
)
from value_requirements import is_near

BROKEN_SCRIPT = """\
#!/bin/bash
#SBATCH --partition=gpu
#SBATCH --time=00:10:00
#SBATCH --mem=2G
export CUDA_VISIBLE_DEVICES=0
python which_gpu.py
"""


def check_gpu_script(text: str, _: Random) -> None:
    job = read_job(text)
    request = job.request
    require(request.partition == "gpu", "Keep `--partition=gpu`: that is where the GPUs are.")
    require(not request.gpus, "That takes a whole GPU. The task asks for a share of one: a shard.")
    require(request.shards, "The script asks for no `shard`. Write `--gres=shard:1`.")
    require(request.shards == 1, f"You ask for {request.shards} shards, and the task says one.")
    require_one_task(job, cpus=1)
    require(
        "cpus-per-task" in job.options,
        "Ask for the one CPU that feeds the GPU, with `--cpus-per-task`.",
    )
    require_memory(job, 2 * units.GIB)
    require_minutes(job, 10)
    [start] = require_ran(run_script(text, ["which_gpu.py"]), "python which_gpu.py")
    require(
        start.environment.get("CUDA_VISIBLE_DEVICES") == job.variables(0)["CUDA_VISIBLE_DEVICES"],
        "Slurm sets `CUDA_VISIBLE_DEVICES`, and your script changed it. That may point at "
        "someone else's GPU.",
    )


def check_blocks(answer: StudentFunction, inputs: Random) -> None:
    usual = ((1100, 256), (1000, 256), (1024, 256), (96, 32), (1025, 1024), (63, 32), (100, 3))
    small = ((1, 32), (32, 32), (7, 1))
    for items, threads in (*usual, *small, (128 * inputs.randrange(2, 500) + 32, 128)):
        full, left_over = divmod(items, threads)
        answer.expect(
            answer(items, threads),
            math.ceil(items / threads),
            (full, f"That leaves {left_over} of the items with no thread. Round up, not down."),
            (items / threads, "There is no part of a block. Round up to a whole number."),
            (full + 1, "The items fill these blocks exactly, so no extra block is needed."),
        )


def check_kernel(answer: StudentFunction, inputs: Random) -> None:
    for blocks, threads, (xs, ys, hits) in (
        (2, 4, random_points(Random(1), 61)),
        (3, 2, ([0.5] * 23, [0.5] * 23, 23)),  # all hits, so that no skipped point goes unseen
        (2, 8, random_points(Random(2), 11)),
        (1, 1, ([0.9, 0.1, 0.8], [0.9, 0.1, 0.7], 1)),
        (2, 4, random_points(inputs, 61)),
    ):
        shown = f"{len(xs)} points, {blocks} blocks of {threads} threads"
        total, is_atomic = answer(xs, ys, blocks, threads, shown_as=shown)
        if not total:
            raise answer.mistake(f"left `total[0]` at 0, but {hits} of the points are hits.")
        if not is_atomic:
            raise answer.mistake(
                "changes `total` without `cuda.atomic`. When two threads do that at the same "
                "moment, hits are lost. Use `cuda.atomic.add(total, 0, hits)`."
            )
        grid = blocks * threads
        answer.expect(
            total,
            hits,
            (
                hits_among(xs[:grid], ys[:grid]),
                f"The first {grid} points have that many hits. A stride loop reaches the others.",
            ),
            (hits * grid, "That is every point, once for each thread. Start at `cuda.grid(1)`."),
            advice="Start at `cuda.grid(1)`, step by `cuda.gridsize(1)`, and add to `total` once.",
        )


def check_crossover(answer: StudentFunction, inputs: Random) -> None:
    usual = ((0.01, 10**8, 8 * 10**8), (0.002, 3 * 10**8, 10**10), (2.5, 1000, 1300), (1, 20, 90))
    drawn = (inputs.randrange(2001, 2999) / 1000, 1000, 1300)
    for overhead, cpu, gpu in (*usual, drawn):
        exact = overhead / (1 / cpu - 1 / gpu)
        got = answer(overhead, cpu, gpu)
        answer.expect(
            exact if is_near(got, exact) else got,
            exact,
            (overhead * cpu, "The GPU also needs time for the samples: `samples / gpu_rate`."),
            (-exact, "The sign is wrong. The CPU needs more time for a sample than the GPU."),
            (
                overhead * (gpu - cpu),
                "Subtract the times for one sample, `1 / rate`, not the rates.",
            ),
        )


EXERCISES = (
    Exercise(
        id="05.1",
        name="gpu_script",
        kind="script",
        points=2,
        check=check_gpu_script,
        hint="Add two directives, and remove one command.",
        starter=BROKEN_SCRIPT,
    ),
    Exercise(
        id="05.2",
        name="blocks_needed",
        kind="function",
        points=1,
        check=check_blocks,
        hint="Divide, then round up with `math.ceil`.",
    ),
    Exercise(
        id="05.3",
        name="count_inside",
        kind="function",
        points=3,
        check=check_kernel,
        hint="Count into a variable of the thread's own, in `for i in range(cuda.grid(1), len(xs), "
        "cuda.gridsize(1))`. After the loop, `cuda.atomic.add(total, 0, hits)`.",
        harness=launch,
    ),
    Exercise(
        id="05.4",
        name="crossover",
        kind="function",
        points=2,
        check=check_crossover,
        hint="Set `n / cpu_rate` equal to `overhead + n / gpu_rate`, and bring both terms with `n` "
        "to one side.",
    ),
    Exercise(
        id="05.5",
        name="too_fast",
        kind="prose",
        points=2,
        hint="What has the GPU finished at the moment when the launch returns?",
    ),
    Exercise(
        id="05.6",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_gpu_lab,
        hint="The partition alone gives you no GPU. `cluster.site.gpu_flag` is your site's flag.",
    ),
)
