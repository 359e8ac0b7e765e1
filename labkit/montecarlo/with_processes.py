"""The compiled loop in several processes."""

import multiprocessing
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial

from labkit.montecarlo.backend import Counter
from labkit.montecarlo.with_threads import count_in_pool
from labkit.montecarlo.work import default_workers


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    workers = workers or default_workers()
    # A forked worker inherits the compiled loop. One started any other way compiles it again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(workers, context) as pool:
        count_in_pool(pool, workers, 0, 0, 2 * workers)  # starts the workers, before the clock
        yield Counter(partial(count_in_pool, pool, workers), workers)
