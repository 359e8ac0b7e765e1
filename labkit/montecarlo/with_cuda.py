"""The cuda back end: count hits with a numba.cuda kernel, on a GPU or in numba's simulator."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy
from numba import config, cuda
from numpy import uint32, uint64

from labkit.errors import BackendUnavailable
from labkit.montecarlo import gpu, stream
from labkit.montecarlo.backend import Count, Counter, in_pieces
from labkit.montecarlo.compiled import compile_once

SIMULATED = bool(config.ENABLE_CUDASIM)

if SIMULATED:

    def _high_word_of_product(a: Any, b: Any) -> Any:
        return uint64(a) * uint64(b) >> uint64(32)
else:
    # With this, a multiplication is one instruction. The line above needs more.
    from numba.cuda.libdevice import umulhi as _high_word_of_product  # type: ignore[no-redef]


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def _misses(c0: Any, c1: Any, seed: Any) -> tuple[Any, Any]:
    """Return, for each sample of a pair, 1 if it misses the circle. Compare with_python.py.

    numba makes every result 64 bits wide, and a GPU needs two steps for such a number. The casts
    keep the words at 32 bits.
    """
    m0, m1, one = uint32(stream.MULTIPLIER_0), uint32(stream.MULTIPLIER_1), uint32(1)
    c2, c3 = uint32(0), uint32(0)
    k0, k1 = uint32(seed), uint32(seed >> uint64(32))
    for _ in range(stream.ROUNDS):
        high0, low0 = uint32(_high_word_of_product(c0, m0)), uint32(uint64(c0) * m0)
        high1, low1 = uint32(_high_word_of_product(c2, m1)), uint32(uint64(c2) * m1)
        c0, c1, c2, c3 = uint32(high1 ^ c1 ^ k0), low1, uint32(high0 ^ c3 ^ k1), low0
        k0, k1 = uint32(k0 + uint64(stream.KEY_STEP_0)), uint32(k1 + uint64(stream.KEY_STEP_1))
    x0, y0, x1, y1 = uint64(c0 >> one), uint64(c1 >> one), uint64(c2 >> one), uint64(c3 >> one)
    # x² + y² is below 2**63, so bit 62 alone tells a miss.
    return uint32((x0 * x0 + y0 * y0) >> uint64(62)), uint32((x1 * x1 + y1 * y1) >> uint64(62))


@cuda.jit(device=True)  # type: ignore[untyped-decorator]
def is_hit(seed: int, sample: int) -> int:
    """Return 1 if a sample of the stream is a hit, and else 0. Call it inside your own kernel."""
    pair = uint64(sample) >> uint64(1)
    even, odd = _misses(uint32(pair), uint32(pair >> uint64(32)), uint64(seed))
    return 0 if (odd if uint64(sample) & uint64(1) else even) else 1


def count_misses(seed: Any, high: Any, first: Any, pairs: Any, totals: Any) -> None:
    """Add each block's misses to `totals`. This is the kernel.

    It is lesson 05's stride loop, written with `while` so that it counts in 32 bits.
    """
    misses, offset, stride = uint32(0), uint32(cuda.grid(1)), uint32(cuda.gridsize(1))
    while offset < pairs:
        even, odd = _misses(uint32(first + offset), high, seed)
        misses, offset = uint32(misses + even + odd), uint32(offset + stride)
    # Each block has a total of its own, so that threads do not all queue for one.
    cuda.atomic.add(totals, cuda.blockIdx.x, uint64(misses))


SIGNATURE = "void(uint64, uint32, uint32, uint32, uint64[::1])"


@cache
def _kernel(kind_of_gpu: object) -> Any:
    return compile_once(partial(cuda.jit, SIGNATURE), count_misses, kind_of_gpu)


def _count_on(kernel: Any, blocks: int, threads: int) -> Count:
    zeros = numpy.zeros(blocks, dtype=uint64)
    totals = cuda.to_device(zeros.copy())

    def launch(seed: int, high: int, first: int, pairs: int) -> None:
        kernel[blocks, threads](uint64(seed), uint32(high), uint32(first), uint32(pairs), totals)

    def take_misses() -> int:
        misses = int(totals.copy_to_host().sum())  # the copy waits for the kernels to finish
        totals.copy_to_device(zeros)
        return misses

    return gpu.counting_with(launch, take_misses)


def _require_a_gpu() -> None:
    installed = importlib.util.find_spec("numba_cuda")
    if not cuda.is_available():
        install = [] if installed else [f"numba-cuda is not installed. {gpu.HOW_TO_INSTALL}"]
        lines = ["numba finds no GPU here.", *install, gpu.HOW_TO_REQUEST, gpu.HOW_TO_SIMULATE]
        raise BackendUnavailable("\n".join(lines))
    if installed and not hasattr(numpy, "row_stack"):  # numba-cuda 0.30 calls it
        raise BackendUnavailable(
            f"numba-cuda needs a NumPy before 2.5, not {numpy.__version__}. {gpu.HOW_TO_INSTALL}"
        )


@contextmanager
def ready(workers: int | None, turn: int | None = None) -> Iterator[Counter]:
    """Compile the kernel, and yield a `Counter`. MPI ranks on one node choose a GPU by `turn`."""
    if SIMULATED:  # it starts a Python thread for each GPU thread, so the grid must be tiny
        yield Counter(in_pieces(_count_on(cuda.jit(count_misses), 2, 4), 2**11), simulated=True)
        return
    _require_a_gpu()
    if turn is not None:
        cuda.select_device(turn % len(cuda.gpus))
    device = cuda.get_current_device()
    blocks = gpu.BLOCKS_PER_MULTIPROCESSOR * device.MULTIPROCESSOR_COUNT
    count = _count_on(_kernel(tuple(device.compute_capability)), blocks, gpu.THREADS)
    yield Counter(in_pieces(count, gpu.PIECE))
