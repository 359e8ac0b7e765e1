"""The stream as a numba.cuda kernel, on a GPU or in numba's simulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy
from numba import config, cuda
from numpy import uint64

from labkit.errors import BackendUnavailable
from labkit.montecarlo import stream
from labkit.montecarlo.backend import Counter
from labkit.montecarlo.with_python import count_by_pairs

SIMULATED = bool(config.ENABLE_CUDASIM)
# The simulator starts a Python thread for each GPU thread, so its grid must be tiny.
BLOCKS, THREADS = (2, 4) if SIMULATED else (1024, 256)

_pair_hits = cuda.jit(device=True)(stream.pair_hits)


def _is_hit(seed: int, sample: int) -> int:
    """1 if a sample of the stream is a hit, else 0. For use inside your own kernels."""
    even, odd = _pair_hits(uint64(sample) >> uint64(1), uint64(seed))
    return 1 if (odd if uint64(sample) & uint64(1) else even) else 0


def _count_kernel(seed: Any, first: Any, pairs: int, total: Any) -> None:
    hits = 0
    for offset in range(cuda.grid(1), pairs, cuda.gridsize(1)):
        even, odd = _pair_hits(first + uint64(offset), seed)
        hits += (1 if even else 0) + (1 if odd else 0)
    cuda.atomic.add(total, 0, hits)


is_hit = cuda.jit(device=True)(_is_hit)
_kernel = cuda.jit(_count_kernel)


def _count_pairs(seed: int, first: int, pairs: int) -> int:
    total = cuda.to_device(numpy.zeros(1, dtype=numpy.int64))
    _kernel[BLOCKS, THREADS](uint64(seed), uint64(first), pairs, total)
    return int(total.copy_to_host()[0])  # the copy waits for the kernel to finish


@contextmanager
def ready(workers: int | None) -> Iterator[Counter]:
    if not cuda.is_available():
        raise BackendUnavailable(
            "numba finds no GPU here. In a job, ask for one with --gres=gpu:1, and install the "
            "GPU packages with `make gpu`. To run the same kernel slowly on the CPU, put "
            "NUMBA_ENABLE_CUDASIM=1 in front of the command."
        )
    _count_pairs(0, 0, 1)  # compiles the kernel, before the clock
    yield Counter(partial(count_by_pairs, _count_pairs), simulated=SIMULATED)
