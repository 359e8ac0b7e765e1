"""Keep a pool of threads or processes busy with pieces of the stream."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue

from labkit.montecarlo import with_numba
from labkit.montecarlo.backend import Advance, Counter
from labkit.montecarlo.work import pieces, usable_cpus

SMALLEST_PIECE = 2**20  # a smaller piece takes longer to hand out than to count


def piece_size(samples: int, workers: int) -> int:
    """Choose a size that gives each worker several pieces, so that a fast one can take more."""
    # Ctrl-C waits for the pieces that are under way, and those are slower if workers share a CPU.
    largest = with_numba.PIECE * min(usable_cpus(), workers) // workers
    return min(largest, max(SMALLEST_PIECE, samples // (8 * workers)))


def count_in_pool(
    pool: Executor, workers: int, seed: int, start: int, samples: int, advance: Advance
) -> int:
    """Count hits by handing pieces of the stream to a pool's workers, and add up their counts."""
    finished: SimpleQueue[Future[int]] = SimpleQueue()
    under_way: dict[Future[int], int] = {}

    def collect_one() -> int:
        future = finished.get()
        hits = future.result()
        advance(under_way.pop(future))
        return hits

    hits = 0
    for first, length in pieces(start, samples, piece_size(samples, workers)):
        # Queue two pieces for each worker. Then none is idle, and the queue does not grow.
        if len(under_way) == 2 * workers:
            hits += collect_one()
        future = pool.submit(with_numba.count, seed, first, length)
        under_way[future] = length
        future.add_done_callback(finished.put)
    while under_way:
        hits += collect_one()
    return hits


@contextmanager
def ready_pool(pool: Executor, workers: int) -> Iterator[Counter]:
    """Start a pool's workers, yield a `Counter` that uses them, and then shut the pool down."""
    try:
        # Give each worker a little work, so that it has started before the timing does.
        list(pool.map(partial(with_numba.count, 0, 0), [2**16] * workers))
        yield Counter(partial(count_in_pool, pool, workers), workers)
    finally:
        pool.shutdown(cancel_futures=True)
