"""The exercises of lesson 03."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy

from labkit.exercises.answers import Function, is_number, match_up
from labkit.exercises.exercise import Exercise, Mistake
from labkit.exercises.scripts import (
    launcher_of,
    read_script,
    require,
    require_memory,
    require_minutes,
    require_one_task,
)
from labkit.model import units


def random_points(inputs: Random, count: int) -> tuple[list[float], list[float], int]:
    """x, y and the number of hits. No point is so near the edge that `<` and `<=` differ."""
    xs, ys = ([inputs.randrange(1, 1000, 2) / 1000 for _ in range(count)] for _ in "xy")
    return xs, ys, sum(x * x + y * y < 1 for x, y in zip(xs, ys, strict=True))


def check_estimate(answer: Function, inputs: Random) -> None:
    for count in (inputs.randrange(40, 80), inputs.randrange(200, 400), 1001):
        xs, ys, hits = random_points(inputs, count)
        under_the_diagonal = sum(x + y < 1 for x, y in zip(xs, ys, strict=True))
        answer.expect(
            answer(xs, ys, shown_as=f"{count} points"),
            4 * hits / count,
            (hits / count, "The share of hits is π/4. Multiply it by 4."),
            (hits, "That is the number of hits. Turn it into an estimate of π."),
            (4 * (count - hits) / count, "You count the misses. A hit has x² + y² below 1."),
            (4 * under_the_diagonal / count, "Square x and y before you add them."),
            (4 * hits // count, "`//` drops the fraction. Divide with `/`."),
            advice="Use the points that you are given, and return after the loop, not inside it.",
        )


def check_samples_needed(answer: Function, inputs: Random) -> None:
    for power in (2, 3, 5):
        error = round(inputs.uniform(1, 9) / 10**power, power + 2)
        exact, got = (1.64 / error) ** 2, answer(error)
        if is_number(got) and abs(got - exact) <= 1 + exact * 1e-9:
            continue
        forgot_square = is_number(got) and abs(got - 1.64 / error) <= 1
        advice = "The error falls with the square root of N, so square it." if forgot_square else ""
        answer.expect(got, math.ceil(exact), advice=advice or "Solve error = 1.64 / √N for N.")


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
    script = read_script(text)
    require_minutes(script.request, 2)
    require_one_task(script.request)
    require(
        "cpus-per-task" in script.options and script.request.cpus_per_task == 1,
        "Keep the request for one CPU: on some sites, saying nothing gets a whole node.",
    )
    require_memory(script.request, 300 * units.MIB, cpus_on_a_node=1)
    launcher_of(script, "python pi_loop.py 1000000 1")


class _WholeArray(numpy.ndarray[Any, Any]):
    """An array that objects to being read one element at a time."""

    def _refuse(self, *_: Any) -> Any:
        raise Mistake("It loops over the points in Python, as plain `sum` also does. Use `np.sum`.")

    __iter__ = _refuse

    def __getitem__(self, index: Any) -> Any:
        is_one = isinstance(index, int | numpy.integer)
        return self._refuse() if is_one else super().__getitem__(index)

    def tolist(self) -> Any:
        is_points = self.size > 1 and self.dtype == float
        return self._refuse() if is_points else super().tolist()


def with_whole_arrays(function: Callable[..., Any], *columns: list[float]) -> Any:
    return function(*(numpy.array(column).view(_WholeArray) for column in columns))


def check_numpy_hits(answer: Function, inputs: Random) -> None:
    for _ in range(3):
        count = inputs.randrange(100, 1000)
        xs, ys, hits = random_points(inputs, count)
        answer.expect(
            answer(xs, ys, shown_as=f"two arrays of {count} numbers"),
            hits,
            (count, "`len` counts True and False alike. `np.sum` counts only True."),
            (count - hits, "You count the misses. A hit has x² + y² below 1."),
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
        "03.1",
        "estimate_pi",
        "function",
        2,
        check_estimate,
        hint="`for x, y in zip(xs, ys):` visits each point. Count those with `x * x + y * y < 1`.",
    ),
    Exercise(
        "03.2",
        "samples_needed",
        "function",
        2,
        check_samples_needed,
        hint="First get √N alone on one side. Then square both sides, and round up: `math.ceil`.",
    ),
    Exercise(
        "03.3",
        "mended_script",
        "script",
        3,
        check_mended_script,
        hint="One directive has a space too many, one stands too late, and one asks for far more "
        "than was meant.",
        starter=BROKEN_SCRIPT,
    ),
    Exercise(
        "03.4",
        "hits_with_numpy",
        "function",
        2,
        check_numpy_hits,
        hint="`x * x + y * y < 1` is an array of True and False. `np.sum` counts each True as 1.",
        harness=with_whole_arrays,
    ),
    Exercise(
        "03.5",
        "best_way",
        "literal",
        1,
        check_three_ways,
        hint="Ask of each: does it fit in one node? Is it very many copies of one simple step?",
    ),
)
