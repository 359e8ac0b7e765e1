"""The cupy back end: count hits with a CUDA C kernel, which CuPy compiles. It needs a real GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy import uint32, uint64

from labkit.errors import BackendUnavailable
from labkit.montecarlo import gpu
from labkit.montecarlo.backend import Count, Counter, in_pieces

SOURCE = Path(__file__).with_name("count_misses.cu")


def cupy_and_gpus() -> tuple[Any, int]:
    """Return the cupy module and the number of GPUs, or raise `BackendUnavailable`."""
    try:
        import cupy

        return cupy, cupy.cuda.runtime.getDeviceCount()
    except ImportError as error:
        problem = f"CuPy does not load: {error}\n{gpu.HOW_TO_INSTALL}"
    except RuntimeError as error:
        problem = f"CuPy finds no GPU here: {error}"
    raise BackendUnavailable("\n".join([problem, gpu.HOW_TO_REQUEST, gpu.HOW_TO_SIMULATE]))


def _count_on(cupy: Any, blocks: int) -> Count:
    kernel = cupy.RawKernel(SOURCE.read_text(encoding="utf-8"), "count_misses")
    totals = cupy.zeros(blocks, dtype=uint64)

    def launch(seed: int, high: int, first: int, pairs: int) -> None:
        arguments = (uint64(seed), uint32(high), uint32(first), uint32(pairs), totals)
        kernel((blocks,), (gpu.THREADS,), arguments)

    def take_misses() -> int:
        misses = int(totals.get().sum())  # the copy waits for the kernels to finish
        totals.fill(0)
        return misses

    return gpu.counting_with(launch, take_misses)


@contextmanager
def ready(workers: int | None, turn: int | None = None) -> Iterator[Counter]:
    """Compile the kernel, and yield a `Counter`. MPI ranks on one node choose a GPU by `turn`."""
    cupy, gpus = cupy_and_gpus()
    with cupy.cuda.Device(None if turn is None else turn % gpus) as device:
        blocks = gpu.BLOCKS_PER_MULTIPROCESSOR * device.attributes["MultiProcessorCount"]
        yield Counter(in_pieces(_count_on(cupy, blocks), gpu.PIECE))
