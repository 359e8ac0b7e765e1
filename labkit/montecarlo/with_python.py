"""The python back end: count hits in plain Python. It is slow, and the easiest one to read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labkit.montecarlo import stream
from labkit.montecarlo.backend import Counter, in_pieces
from labkit.montecarlo.stream import LOW_32_BITS
from labkit.montecarlo.work import pieces

PIECE = 2**14

# (seed, high word, first low word, pairs) -> hits
PairCounter = Callable[[int, int, int, int], int]


def philox(counter: int, seed: int) -> tuple[int, int, int, int]:
    """Scramble a counter and a seed into four random 32-bit words, which make two points."""
    c0, c1, c2, c3 = counter & LOW_32_BITS, counter >> 32, 0, 0
    k0, k1 = seed & LOW_32_BITS, seed >> 32
    for _ in range(stream.ROUNDS):
        p0, p1 = c0 * stream.MULTIPLIER_0, c2 * stream.MULTIPLIER_1
        c0, c1 = (p1 >> 32) ^ c1 ^ k0, p1 & LOW_32_BITS
        c2, c3 = (p0 >> 32) ^ c3 ^ k1, p0 & LOW_32_BITS
        k0, k1 = (k0 + stream.KEY_STEP_0) & LOW_32_BITS, (k1 + stream.KEY_STEP_1) & LOW_32_BITS
    return c0, c1, c2, c3


def count(seed: int, start: int, samples: int) -> int:
    """Count the hits among `samples` points from `start` on."""
    hits = 0
    for sample in range(start, start + samples):
        if sample == start or sample % 2 == 0:
            words = philox(sample // 2, seed)
        x, y = words[2:] if sample % 2 else words[:2]
        hits += (x >> 1) ** 2 + (y >> 1) ** 2 < stream.RADIUS_SQUARED
    return hits


def count_by_pairs(count_pairs: PairCounter, most: int, seed: int, start: int, samples: int) -> int:
    """Count hits with a faster back end's `count_pairs`, which can count only whole pairs.

    A lone sample at either end is counted here. `count_pairs` gets up to `most` pairs at once. That
    is a power of two up to 2**32, so the numbers of those pairs all have the same high word, and
    its loop needs only 32-bit arithmetic.
    """
    end = start + samples
    first_pair, end_pair = (start + 1) // 2, end // 2
    if first_pair >= end_pair:
        return count(seed, start, samples)
    hits = count(seed, start, start % 2) + count(seed, 2 * end_pair, end % 2)
    for first, pairs in pieces(first_pair, end_pair - first_pair, most):
        hits += count_pairs(seed, first >> 32, first & LOW_32_BITS, pairs)
    return hits


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    """Yield a `Counter` that uses one core."""
    yield Counter(in_pieces(count, PIECE))
