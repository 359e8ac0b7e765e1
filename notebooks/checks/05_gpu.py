"""The exercises of lesson 05."""

import math
from random import Random

from darts import random_points
from lab_checks import check_gpu_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.model import units
from numpy_harnesses import launch
from script_requirements import (
    launcher_of,
    read_script,
    require,
    require_memory,
    require_minutes,
    require_one_task,
)

BROKEN_SCRIPT = """\
#!/bin/bash
#SBATCH --partition=gpu
#SBATCH --time=00:10:00
#SBATCH --mem=2G
export CUDA_VISIBLE_DEVICES=0
python which_gpu.py
"""


def check_gpu_script(text: str, _: Random) -> None:
    script = read_script(text)
    request = script.request
    require(request.partition == "gpu", "Keep `--partition=gpu`: that is where the GPUs are.")
    require(not request.gpus, "That takes a whole GPU. The task asks for a share of one: a shard.")
    require(request.shards == 1, "The partition alone gives no GPU. Write `--gres=shard:1`.")
    require(
        not any("CUDA_VISIBLE_DEVICES" in c and not c.startswith("echo") for c in script.commands),
        "Slurm sets `CUDA_VISIBLE_DEVICES`. Changing it may point at someone else's GPU.",
    )
    require_one_task(request)
    require(
        "cpus-per-task" in script.options and request.cpus_per_task == 1,
        "Ask for the one CPU that feeds the GPU, with `--cpus-per-task`.",
    )
    require_memory(request, 2 * units.GIB, cpus_on_a_node=1)
    require_minutes(request, 10)
    launcher_of(script, "python which_gpu.py")


def check_blocks(answer: StudentFunction, inputs: Random) -> None:
    for left_over in (inputs.randrange(1, 15), 0, 31):
        threads, full = inputs.choice([32, 128, 256]), inputs.randrange(2, 500)
        items = threads * full + left_over
        got = answer(items, threads)
        answer.expect(
            got,
            math.ceil(items / threads),
            (items / threads, "There is no part of a block. Round up to a whole number."),
            (full, "The last few items have no thread. Round up, not down."),
            (full + 1, "The items fill these blocks exactly, so no extra block is needed."),
        )


def check_kernel(answer: StudentFunction, inputs: Random) -> None:
    for blocks, threads, count in ((2, 4, inputs.randrange(41, 80)), (3, 2, 101), (2, 8, 11)):
        xs, ys, hits = random_points(inputs, count)
        shown = f"{count} points, {blocks} blocks of {threads} threads"
        total, is_atomic = answer(xs, ys, blocks, threads, shown_as=shown)
        grid = blocks * threads
        first_round = sum(x * x + y * y < 1 for x, y in zip(xs[:grid], ys[:grid], strict=True))
        require(total or not hits, "Nothing was added to `total[0]`. Add the hits to it.")
        # In the simulator threads take turns, so a race often gives the right sum by luck.
        require(
            is_atomic, "Threads that write to `total` together lose hits. Use `cuda.atomic.add`."
        )
        answer.expect(
            total,
            hits,
            (first_round, "Each thread handles only one point. Add a stride loop."),
            (hits * grid, "Every thread counts every point. Start each at `cuda.grid(1)`."),
            advice="Start at `cuda.grid(1)`, step by `cuda.gridsize(1)`, and add to `total` once.",
        )


def check_crossover(answer: StudentFunction, inputs: Random) -> None:
    for _ in range(3):
        overhead, cpu = inputs.randrange(1, 90) / 1000, inputs.randrange(1, 9) * 10**8
        gpu = cpu * inputs.randrange(2, 50)
        exact = overhead / (1 / cpu - 1 / gpu)
        got = answer(overhead, cpu, gpu)
        answer.expect(
            exact if got in (math.floor(exact), math.ceil(exact)) else got,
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
