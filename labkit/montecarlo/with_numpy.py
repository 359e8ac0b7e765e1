"""The stream on whole arrays, a block at a time so that memory does not grow with the samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

import numpy

from labkit.montecarlo.backend import Counter
from labkit.montecarlo.stream import pair_hits
from labkit.montecarlo.with_python import count_by_pairs

BLOCK = 2**13  # small enough to stay in the CPU's cache


def count_pairs(arrays: ModuleType, block: int, seed: int, first: int, pairs: int) -> int:
    """`arrays` is numpy, or cupy, which has the same functions."""
    hits = 0
    for done in range(0, pairs, block):
        offsets = arrays.arange(min(block, pairs - done), dtype=numpy.uint64)
        even, odd = pair_hits(offsets + numpy.uint64(first + done), numpy.uint64(seed))
        hits += int(arrays.count_nonzero(even)) + int(arrays.count_nonzero(odd))
    return hits


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    yield Counter(partial(count_by_pairs, partial(count_pairs, numpy, BLOCK)))
