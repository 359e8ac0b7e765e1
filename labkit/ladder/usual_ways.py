"""The usual ways to count hits in Python, each with its own library's random numbers."""

import random

import numpy

BLOCK = 2**16  # samples: their two arrays stay in the CPU's cache


def plain_loop(samples: int) -> int:
    """Count hits with a plain Python loop and the `random` module."""
    hits = 0
    for _ in range(samples):
        x, y = random.random(), random.random()
        if x * x + y * y < 1:
            hits += 1
    return hits


def numpy_blocks(samples: int) -> int:
    """Count hits with NumPy at its best: a fast generator, 32-bit floats and reused arrays."""
    generator = numpy.random.Generator(numpy.random.SFC64())
    space, inside = numpy.empty(2 * BLOCK, numpy.float32), numpy.empty(BLOCK, bool)
    hits = 0
    for done in range(0, samples, BLOCK):
        size = min(BLOCK, samples - done)
        points = generator.random(dtype=numpy.float32, out=space[: 2 * size])
        points *= points
        x, y = points[:size], points[size:]
        x += y
        hits += int(numpy.count_nonzero(numpy.less(x, 1, out=inside[:size])))
    return hits


USUAL_WAYS = {"plain loop": plain_loop, "NumPy blocks": numpy_blocks}
