"""The stream compiled to machine code, on one core."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numpy import uint64

from labkit.montecarlo import stream
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.with_python import count_by_pairs

# Compiled code cannot be interrupted, so Python gets a turn to see Ctrl-C after this many pairs.
PAIRS_IN_A_CALL = 2**25

_pair_hits = numba.njit(inline="always")(stream.pair_hits)


def _loop(seed: Any, first: Any, pairs: int) -> int:
    hits = 0
    for offset in range(pairs):
        even, odd = _pair_hits(first + uint64(offset), seed)
        hits += int(even) + int(odd)
    return hits


# With a signature numba compiles now, not in the first timed call. nogil lets threads overlap.
_compiled_loop = numba.njit("int64(uint64, uint64, int64)", nogil=True)(_loop)


def _count_pairs(seed: int, first: int, pairs: int) -> int:
    return sum(
        _compiled_loop(uint64(seed), uint64(first + done), min(PAIRS_IN_A_CALL, pairs - done))
        for done in range(0, pairs, PAIRS_IN_A_CALL)
    )


def count(seed: int, start: int, samples: int) -> int:
    return count_by_pairs(_count_pairs, seed, start, samples)


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    yield Counter(count)
