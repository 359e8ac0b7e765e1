"""The compiled loop in every MPI rank. Start the ranks with srun or mpiexec."""

from collections.abc import Iterator
from contextlib import contextmanager

from labkit.errors import BackendUnavailable
from labkit.montecarlo import with_threads
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.work import allocated_cpus, split


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """`workers` is the number of threads in each rank."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise BackendUnavailable(
            f"MPI does not load: {error}\nLoad your site's MPI module, or run: pip install mpich"
        ) from None
    world = MPI.COMM_WORLD
    with with_threads.ready(workers or allocated_cpus() or 1) as threads:

        def count(seed: int, start: int, samples: int) -> int:
            my_share = split(start, samples, world.size)[world.rank]
            return int(world.allreduce(threads.count(seed, *my_share)))

        world.Barrier()  # the clock starts once the slowest rank has compiled
        yield Counter(count, world.size * threads.workers, rank=world.rank)
