"""The exercises of lesson 06."""

from random import Random

from lab_scaling import check_ranks_table
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_script
from labkit.model import units
from script_requirements import (
    read_job,
    require,
    require_memory,
    require_minutes,
    require_ran,
    require_ranks,
    require_two_nodes,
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
    job = read_job(text)
    require_two_nodes(job, tasks_on_each=2)
    require(job.request.cpus_per_task == 2, "Each rank's two threads need `--cpus-per-task=2`.")
    require_memory(job, units.GIB)
    require_minutes(job, 5)
    run = run_script(text, ["pi_hybrid.py"])
    starts = require_ran(run, "python pi_hybrid.py 10000000 1", copies=4)
    require_ranks(starts, on_each_node=2)
    require(
        all(start.step and start.step.options.get("mpi") != "none" for start in starts),
        "With `--mpi=none`, every rank is 0 of 1. Leave it out.",
    )
    require(
        all(start.environment.get("SLURM_CPUS_PER_TASK") == "2" for start in starts),
        "A rank takes its number of threads from `SLURM_CPUS_PER_TASK`, which was not 2.",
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
        hint="Which share does a rank work out, if its size is 1? Slurm's variables know how many "
        "tasks it started.",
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
