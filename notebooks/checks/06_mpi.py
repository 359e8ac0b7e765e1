"""The exercises of lesson 06."""

import re
from random import Random

from lab_scaling import check_ranks_table
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.model import units
from script_requirements import (
    launcher_of,
    read_script,
    require,
    require_memory,
    require_minutes,
)
from stand_in_ranks import on_every_rank


def check_count_below(answer: StudentFunction, inputs: Random) -> None:
    for limit, shares in (
        (50, [[7, 50, 93, 12, 49, 1], [61, 7, 7, 50], [88, 3, 51, 20, 31, 44, 9]]),
        (5, [[4, 5, 6, 1]]),
        (0, [[-3, 0, 8, -9], [-1, 2, -20, -4, -5]]),
        (300, [[900], [], list(range(400)), [1, 2], [299, 300, 5]]),
        (10, [[10, 11], [12], [13], [14]]),
        (inputs.randrange(30, 70), [[0, *inputs.sample(range(100), 20)] for _ in range(3)]),
    ):
        counts = [sum(number < limit for number in share) for share in shares]
        shown = f"on {len(shares)} rank{'s' * (len(shares) > 1)}, limit {limit}"
        [got] = answer(shares, limit, shown_as=shown)
        answer.expect(
            got,
            sum(counts),
            (counts[0], "That is rank 0's own count. Return what `comm.reduce` gives back."),
            (None, "Rank 0 must return the total. `comm.reduce` gives it only to the root."),
            (counts, "Those are the separate counts. `comm.reduce` adds them up."),
            ([sum(counts)], "That is an array or a list. Return the number in it."),
            (max(counts), "That is the largest of the ranks' counts, not their sum."),
            (sum(n <= limit for share in shares for n in share), "Below means `<`, not `<=`."),
            advice=f"The ranks have {counts} numbers below the limit.",
        )


def check_neighbours(answer: StudentFunction, inputs: Random) -> None:
    size = inputs.randrange(8, 40)
    every_place = [(rank, ranks) for ranks in (5, 4, 2, 1) for rank in range(ranks)]
    for rank, ranks in ((3, 7), *every_place, (inputs.randrange(2, size - 2), size)):
        left, right = (rank - 1) % ranks, (rank + 1) % ranks
        wrap = "The ring must close: the last rank and rank 0 are neighbours. Use `% size`."
        answer.expect(
            answer(rank, ranks),
            [left, right],
            ([right, left], "Return the left neighbour first."),
            ([rank - 1, right], wrap),
            ([left, rank + 1], wrap),
        )


def check_efficiency(answer: StudentFunction, inputs: Random) -> None:
    usual = ((100.0, 30.5, 4), (7.5, 9.7, 63), (90.0, 14.0, 6), (12.5, 12.5, 1), (0.8, 0.3, 3))
    alone = float(inputs.randrange(100, 600))
    for one, many, ranks in (*usual, (alone, round(alone / 8 * inputs.uniform(1.1, 1.9), 1), 8)):
        answer.expect(
            answer(one, many, ranks),
            one / many / ranks,
            (one / many, "That is the speed-up. Efficiency is the speed-up for each rank."),
            (many * ranks / one, "That is the fraction upside down."),
            (100 * one / many / ranks, "Return a fraction such as 0.8, not a percentage."),
            advice="Divide the speed-up by the number of ranks.",
        )


def check_hybrid_script(text: str, _: Random) -> None:
    script = read_script(text)
    request = script.request
    require(request.nodes == 2, "Ask for two nodes, with `--nodes`.")
    require(
        request.tasks == 4,
        "Two ranks on each of two nodes are four tasks. `--ntasks` counts all of them, and "
        "`--ntasks-per-node` those on one node.",
    )
    require(
        script.options.get("ntasks-per-node") == "2",
        "`--ntasks` alone may put three ranks on one node. Ask for `--ntasks-per-node=2`.",
    )
    require(request.cpus_per_task == 2, "Each rank's two threads need `--cpus-per-task=2`.")
    require_memory(request, units.GIB, cpus_on_a_node=4)
    require_minutes(request, 5)
    _check_launcher(launcher_of(script, "python pi_hybrid.py 10000000 1"))


def _check_launcher(words: list[str]) -> None:
    launchers = [word for word in words if word in ("srun", "mpirun", "mpiexec")]
    require(
        launchers, "Plain `python` starts one rank, and three tasks stay idle. Put `srun` first."
    )
    require(len(launchers) == 1, "Use one launcher. With two, each copy starts four more.")
    require("--mpi=none" not in words, "With `--mpi=none`, every rank is 0 of 1. Leave it out.")
    right = {"-np?|--ntasks": "4", "-N|--nodes": "2", "-c|--cpus-per-task": "2"}
    for flags, value in right.items():
        given = re.search(rf" ({flags})[ =]?([0-9]+)", " ".join(words))
        if given and given[2] != value:
            raise Mistake(
                f"`{given[0].strip()}` does not match what the job asks for. Leave it out."
            )


EXERCISES = (
    Exercise(
        id="06.1",
        name="count_below",
        kind="function",
        points=3,
        check=check_count_below,
        hint="Three steps, on every rank and with no `if`: `limit = comm.bcast(limit, root=0)`, "
        "count your own numbers, and return `comm.reduce(...)`.",
        harness=on_every_rank,
    ),
    Exercise(
        id="06.2",
        name="neighbours",
        kind="function",
        points=1,
        check=check_neighbours,
        hint="In Python, `-1 % 4` is 3 and `4 % 4` is 0.",
    ),
    Exercise(
        id="06.3",
        name="efficiency",
        kind="function",
        points=1,
        check=check_efficiency,
        hint="First find the speed-up. A perfect speed-up would equal the number of ranks.",
    ),
    Exercise(
        id="06.4",
        name="hybrid_script",
        kind="script",
        points=3,
        check=check_hybrid_script,
        hint="A rank is a task, and its threads are that task's CPUs. `--mem` is for each node. "
        "Do not forget the launcher.",
    ),
    Exercise(
        id="06.5",
        name="four_answers",
        kind="prose",
        points=2,
        hint="Only rank 0 prints the result. So how many processes believe that they are rank 0?",
    ),
    Exercise(
        id="06.6",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_ranks_table,
        hint="Give each `srun` its own `--ntasks`. A step of one task needs `--nodes=1` too.",
    ),
)
