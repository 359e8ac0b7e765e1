"""The numba back end: count hits with machine code, on one core. kernel.py has the loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numba

from labkit.montecarlo import kernel
from labkit.montecarlo.backend import Counter, in_pieces
from labkit.montecarlo.compiled import compile_once
from labkit.montecarlo.with_python import count_by_pairs

PIECE = 2**26

# With a signature numba compiles now, not in the first timed call. nogil lets threads overlap.
_jit = partial(numba.njit, "int64(uint64, int64, int64, int64)", nogil=True)
count_pairs = compile_once(_jit, kernel.count_pairs, (kernel.CPU, kernel.FEATURES))


def count(seed: int, start: int, samples: int) -> int:
    """Count the hits among `samples` points from `start` on, with the compiled loop."""
    return count_by_pairs(count_pairs, 2**32, seed, start, samples)


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """Yield a `Counter` that uses one core. Importing this module has compiled its loop."""
    yield Counter(in_pieces(count, PIECE))
