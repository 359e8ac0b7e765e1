"""The threads back end: count hits with the compiled loop, in several threads of one process."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from labkit.montecarlo.backend import Counter
from labkit.montecarlo.pools import ready_pool
from labkit.montecarlo.work import default_workers


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """Start the worker threads, and yield a `Counter` that uses them."""
    workers = workers or default_workers()
    with ready_pool(ThreadPoolExecutor(workers), workers) as counter:
        yield counter
