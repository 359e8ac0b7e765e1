"""The numpy back end: count hits on whole arrays, in blocks so that memory use stays small."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy
from numpy import uint64
from numpy.typing import NDArray

from labkit.montecarlo import stream
from labkit.montecarlo.backend import Counter, in_pieces
from labkit.montecarlo.stream import LOW_32_BITS
from labkit.montecarlo.with_python import count_by_pairs

PAIRS_IN_A_BLOCK = 2**13  # few enough to stay in the CPU's cache
PIECE = 2**20

MULTIPLIERS = numpy.array([[stream.MULTIPLIER_0], [stream.MULTIPLIER_1]], dtype=uint64)
KEY_STEPS = numpy.array([[stream.KEY_STEP_0], [stream.KEY_STEP_1]], dtype=uint64)


def count_pairs(space: NDArray[uint64], seed: int, high: int, first: int, pairs: int) -> int:
    """Count the hits in one block of pairs.

    Every step writes into `space`, because making a new array takes longer than the step itself.
    """
    x, y, products = space[:, :, :pairs]  # x's rows are the words c0 and c2, and y's c1 and c3
    x[0], y[0], x[1], y[1] = numpy.arange(first, first + pairs), high, 0, 0
    key = numpy.array([[seed & LOW_32_BITS], [seed >> 32]], dtype=uint64)
    for _ in range(stream.ROUNDS):
        crossed = numpy.multiply(x, MULTIPLIERS, out=products)[::-1]
        numpy.right_shift(crossed, 32, out=x)
        x ^= y
        x ^= key
        numpy.bitwise_and(crossed, LOW_32_BITS, out=y)
        key = (key + KEY_STEPS) & uint64(LOW_32_BITS)
    for coordinate in (x, y):
        coordinate >>= 1
        coordinate *= coordinate
    x += y
    return int(numpy.count_nonzero(x < stream.RADIUS_SQUARED))


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """Allocate the arrays, and yield a `Counter` that uses one core."""
    in_space = partial(count_pairs, numpy.empty((3, 2, PAIRS_IN_A_BLOCK), dtype=uint64))
    yield Counter(in_pieces(partial(count_by_pairs, in_space, PAIRS_IN_A_BLOCK), PIECE))
