"""The processes back end: count hits with the compiled loop, in several processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from labkit.errors import LabkitError
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.pools import ready_pool
from labkit.montecarlo.work import default_workers


def _follow_the_parent() -> None:
    """Make a new worker leave Ctrl-C to its parent, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """Start the worker processes, and yield a `Counter` that uses them."""
    workers = workers or default_workers()
    # A forked worker has the compiled loop at once. Any other must import numba and load it.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _follow_the_parent)
    try:
        with ready_pool(pool, workers) as counter:
            yield counter
    except BrokenExecutor:
        raise LabkitError(
            "A worker process was killed, so there is no count. The usual cause is a job's memory "
            "limit: ask for more with --mem, or use fewer workers."
        ) from None
