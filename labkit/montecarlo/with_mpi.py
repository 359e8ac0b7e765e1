"""The mpi back end: each rank counts a share, with threads or a GPU. Use srun or mpiexec."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from labkit.errors import BackendUnavailable
from labkit.montecarlo.backend import Advance, Counter, load
from labkit.montecarlo.ranks import failing_together, join_world, wait_for_all
from labkit.montecarlo.work import default_threads_in_a_rank, split


def _ready_in_this_rank(world: Any, backend: str, workers: int | None) -> Any:
    from mpi4py import MPI

    node = world.Split_type(MPI.COMM_TYPE_SHARED)  # the ranks that share this node's memory
    turn, ranks_on_this_node = node.rank, node.size
    node.Free()
    if backend == "threads":
        return load(backend).ready(workers or default_threads_in_a_rank(ranks_on_this_node))
    return load(backend).ready(None, turn)


@contextmanager
def ready(workers: int | None, rank_backend: str = "threads") -> Iterator[Counter]:
    """Yield a `Counter` once every rank is ready. `workers` is the number of threads in a rank."""
    world = join_world()

    def count(seed: int, start: int, samples: int, advance: Advance) -> int:
        my_share = split(start, samples, world.size)[world.rank]
        # Estimate the total progress from this rank's, since asking the others would slow them.
        my_hits = mine.count(seed, *my_share, lambda done: advance(done * world.size))
        wait_for_all(world)
        return int(world.allreduce(my_hits))

    report: tuple[str | None, int, bool]
    with ExitStack() as stack:
        with failing_together(world):
            try:
                mine = stack.enter_context(_ready_in_this_rank(world, rank_backend, workers))
                report = (None, mine.workers, mine.simulated)
            except BackendUnavailable as error:
                report = (f"Rank {world.rank}: {error}", 0, False)
            wait_for_all(world)  # the clock starts once the slowest rank has compiled
            problems, sizes, simulated = zip(*world.allgather(report), strict=True)
        if any(problems):  # every rank stops, even if only one lacks its GPU
            raise BackendUnavailable(next(filter(None, problems)))
        with failing_together(world):
            yield Counter(count, sum(sizes), any(simulated), world.rank)
