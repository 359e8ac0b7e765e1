"""Measure a student's functions beside other ways of counting, with the same samples for all."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from labkit.errors import BackendUnavailable, BadInput
from labkit.ladder.comparison import MOST_RUNGS, Ladder
from labkit.ladder.timing import Run, Runner, backend_runner, function_runner, race
from labkit.ladder.usual_ways import USUAL_WAYS
from labkit.montecarlo import BACKENDS, ranks
from labkit.montecarlo.arguments import MOST_SAMPLES, whole_number

REPEATS = 7
SECONDS_FOR_A_RUNG = 1.0  # a slow rung is repeated less, so that a lesson's job stays short


def measure(
    samples: int | float | str,
    mine: Mapping[str, Callable[[int], Any]],
    beside: Sequence[str] = ("plain loop", "NumPy blocks", "labkit numba"),
) -> Ladder:
    """Time your own functions beside other ways of counting, and return the ladder.

    `mine` maps a name to a function that takes a number of samples and returns the hits. `beside`
    names the rungs to compare with: usual ways in Python, or labkit's back ends.

    In an MPI program, every rank must call this, and every rank calls each of `mine`.
    """
    samples = whole_number("samples", samples, 1, MOST_SAMPLES)
    if not isinstance(mine, Mapping) or not all(map(callable, mine.values())):
        raise BadInput('Give functions by name, without calling them: {"my loop": my_loop}.')
    own = [function_runner(str(name), "mine", samples, count) for name, count in mine.items()]
    beside = [beside] if isinstance(beside, str) else beside
    runners = [*(_other_runner(name, samples) for name in beside), *own]
    if not 1 <= len({runner.name for runner in runners}) == len(runners) <= MOST_RUNGS:
        raise BadInput(f"A ladder needs 1 to {MOST_RUNGS} rungs, each with a name of its own.")
    if "labkit mpi" not in beside and not _is_one_of_several_ranks():
        return race(runners, REPEATS, SECONDS_FOR_A_RUNG)
    world = ranks.join_world()
    with ranks.failing_together(world):
        result = race([_among_ranks(each, world) for each in runners], REPEATS, SECONDS_FOR_A_RUNG)
    result.machine = f"Rank {world.rank} of {world.size}: {result.machine}"
    return result


def _other_runner(name: str, samples: int) -> Runner:
    if name in USUAL_WAYS:
        return function_runner(name, "peer", samples, USUAL_WAYS[name])
    backends = {f"labkit {backend}": backend for backend in BACKENDS}
    if name in backends:
        return backend_runner(backends[name], samples)
    choices = ", ".join([*USUAL_WAYS, *backends])
    raise BadInput(f"There is no rung {name!r}. Choose from: {choices}.")


def _is_one_of_several_ranks() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")  # to import it would start MPI
    return bool(mpi and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1)


def _among_ranks(runner: Runner, world: Any) -> Runner:
    """Adapt a runner to an MPI program, so that every rank gets rank 0's result and time.

    Rank 0 alone runs a rung that needs no MPI, while the other ranks sleep.
    """
    for_every_rank = runner.owner == "mine" or runner.name == "labkit mpi"

    def run(samples: int) -> Run:
        world.Barrier()
        outcome: Run | BackendUnavailable | None = None
        try:
            if for_every_rank or world.rank == 0:
                outcome = runner.run(samples)
        except BackendUnavailable as error:
            outcome = error
        ranks.wait_for_all(world)
        shared: Run | BackendUnavailable = world.bcast(outcome, root=0)
        if isinstance(shared, BackendUnavailable):
            raise shared
        return shared

    return replace(runner, run=run)
