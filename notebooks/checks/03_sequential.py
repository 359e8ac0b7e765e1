"""The exercises of lesson 03."""

import math
from random import Random
from typing import Any

from darts import random_points
from lab_checks import check_batch_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_script
from labkit.model import units
from numpy_harnesses import with_whole_arrays
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_one_task,
    require_ran,
)
from value_requirements import is_near, match_up


def _darts(inputs: Random) -> list[tuple[list[float], list[float], int]]:
    """Return x, y and the hits for each case: fixed ones, the hard ones, and a fresh one."""
    return [
        random_points(Random(1), 61),
        random_points(Random(2), 211),
        ([0.5], [0.5], 1),
        ([0.9, 0.8], [0.9, 0.7], 0),
        ([0.9] * 12 + [0.1] + [0.8] * 114, [0.7] * 127, 1),
        random_points(inputs, inputs.randrange(62, 127)),
    ]


def check_estimate(answer: StudentFunction, inputs: Random) -> None:
    for xs, ys, hits in _darts(inputs):
        count = len(xs)
        under_the_diagonal = sum(x + y < 1 for x, y in zip(xs, ys, strict=True))
        answer.expect(
            answer(xs, ys, shown_as=f"{count} points" if count > 2 else ""),
            4 * hits / count,
            (hits / count, "That is the share of hits, which is π/4. Multiply it by 4."),
            (hits, "That is the number of hits. Turn it into an estimate of π."),
            (4 * (count - hits) / count, "That is what the misses give. A hit has x² + y² < 1."),
            (4 * under_the_diagonal / count, "That is what x + y < 1 gives. Square x and y."),
            (4 * hits // count, "That has lost its fraction. `/` keeps it, and `//` does not."),
            advice="Use the points that you are given, all of them: π is about 4 × hits / points.",
        )


def check_samples_needed(answer: StudentFunction, inputs: Random) -> None:
    for error in (0.03, 0.07, 0.3, 0.0011, 0.00013, 1.3e-6, inputs.randrange(1001, 2000) / 10**9):
        exact, got = (1.64 / error) ** 2, answer(error)
        if is_near(got, exact):
            continue
        advice = "Solve error = 1.64 / √N for N."
        if is_near(got, 1.64 / error):
            advice = "That is √N, so square it."
        answer.expect(got, math.ceil(exact), advice=advice)


BROKEN_SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=pi-mended
#SBATCH --time=2:00:00
# SBATCH --cpus-per-task=1
echo "Starting"
#SBATCH --mem=300M
python pi_loop.py 1000000 1
"""


def check_mended_script(text: str, _: Random) -> None:
    job = read_job(text)
    require_minutes(job, 2)
    require_one_task(job, cpus=1)
    require(
        "cpus-per-task" in job.options,
        "Keep the request for one CPU: on some sites, saying nothing gets a whole node.",
    )
    require_memory(job, 300 * units.MIB)
    require_ran(run_script(text, ["pi_loop.py"]), "python pi_loop.py 1000000 1")


def check_numpy_hits(answer: StudentFunction, inputs: Random) -> None:
    for xs, ys, hits in _darts(inputs):
        count = len(xs)
        answer.expect(
            answer(xs, ys, shown_as=f"two arrays of {count} numbers" if count > 2 else ""),
            hits,
            (count, "That is all the points. `len` counts True and False, `np.sum` only True."),
            (count - hits, "That is the number of misses. A hit has x² + y² below 1."),
            (4 * hits / count, "That is the estimate of π. Return the number of hits."),
            advice="Return one number: how many points have x² + y² below 1.",
        )


def check_three_ways(answer: Any, _: Random) -> None:
    right = {
        "32 cores of one node work on one table in memory": (
            "shared memory",
            "All the cores of a node can see the same memory.",
        ),
        "the data is too large for the memory of any one node": (
            "message passing",
            "Several nodes are needed, and they share no memory.",
        ),
        "the same small sum for each of a billion pixels": (
            "GPU",
            "Which hardware has thousands of simple cores?",
        ),
    }
    match_up(answer, right, ("shared memory", "GPU", "message passing"))


EXERCISES = (
    Exercise(
        id="03.1",
        name="estimate_pi",
        kind="function",
        points=2,
        check=check_estimate,
        hint="`for x, y in zip(xs, ys):` visits each point. Count those with `x * x + y * y < 1`.",
    ),
    Exercise(
        id="03.2",
        name="samples_needed",
        kind="function",
        points=2,
        check=check_samples_needed,
        hint="First get √N alone on one side. Then square both sides, and round up: `math.ceil`.",
    ),
    Exercise(
        id="03.3",
        name="mended_script",
        kind="script",
        points=3,
        check=check_mended_script,
        hint="One directive has a space too many, one stands too late, and one asks for far more "
        "than was meant.",
        starter=BROKEN_SCRIPT,
    ),
    Exercise(
        id="03.4",
        name="hits_with_numpy",
        kind="function",
        points=2,
        check=check_numpy_hits,
        hint="`x * x + y * y < 1` is an array of True and False. `np.sum` counts each True as 1.",
        harness=with_whole_arrays,
    ),
    Exercise(
        id="03.5",
        name="best_way",
        kind="literal",
        points=1,
        check=check_three_ways,
        hint="Ask of each: does it fit in one node? Is it very many copies of one simple step?",
    ),
    Exercise(
        id="03.6",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_batch_lab,
        hint="First `#!/bin/bash`, then three directives, then `python pi_loop.py SAMPLES SEED`.",
    ),
)
