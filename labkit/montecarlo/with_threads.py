"""The compiled loop in several threads of one process."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from labkit.montecarlo import with_numba
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.work import default_workers, split

# A worker cannot be stopped in the middle of a share, so Ctrl-C waits for this many samples.
LARGEST_SHARE = 2**27


def count_in_pool(pool: Executor, workers: int, seed: int, start: int, samples: int) -> int:
    hits = 0
    for done in range(0, samples, workers * LARGEST_SHARE):
        shares = split(start + done, min(workers * LARGEST_SHARE, samples - done), workers)
        futures = [pool.submit(with_numba.count, seed, *share) for share in shares]
        hits += sum(future.result() for future in futures)
    return hits


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    workers = workers or default_workers()
    with ThreadPoolExecutor(workers) as pool:
        yield Counter(partial(count_in_pool, pool, workers), workers)
