"""What labkit is measured against, besides the plain loop and NumPy: MKL, C, CuPy and cuRAND.

Each function prepares a way to count, or raises BackendUnavailable with the reason why it cannot.
"""

import ctypes
import importlib
import os
import platform
import shlex
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from timeit import timeit
from typing import Any

import numpy

from labkit.errors import BackendUnavailable
from labkit.ladder.timing import SEED
from labkit.ladder.usual_ways import BLOCK
from labkit.montecarlo import gpu, with_cupy
from labkit.montecarlo.work import pieces, split

HERE = Path(__file__).parent
GPU_BLOCK = 2**26

Count = Callable[[int], int]


@cache
def mkl_blocks() -> Count:
    # `make bench` installs it apart, so that its libraries do not change what the lessons run.
    site.addsitedir(sysconfig.get_path("platlib", vars={"platbase": f"{sys.prefix}/peers"}))
    try:
        import mkl_random
    except ImportError as error:
        raise BackendUnavailable(str(error)) from None

    def count(samples: int) -> int:
        generator, hits = mkl_random.MKLRandomState(SEED, brng="SFMT19937"), 0
        for _, size in pieces(0, samples, BLOCK):
            # Its floats are all 64 bits wide. Making float32 from its raw bits is faster.
            points = numpy.frombuffer(generator.bytes(8 * size), numpy.int32).astype(numpy.float32)
            points *= points
            points[:size] += points[size:]
            hits += int(numpy.count_nonzero(points[:size] < 2.0**62))
        return hits

    return count


def c_compiler() -> list[str]:
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    return shlex.split(f"{os.environ.get('CC', 'cc')} -O3 {os.environ.get('CFLAGS', native)}")


def build_c(chains: int) -> Any:
    """Built where it runs, because a compute node's CPU may differ from the login node's."""
    with tempfile.TemporaryDirectory() as folder:
        built = f"{folder}/ceiling.so"
        options = [f"-DCHAINS={chains}", "-shared", "-fPIC", "-o", built]
        try:
            subprocess.run([*c_compiler(), *options, HERE / "ceiling.c"], check=True)
            library = ctypes.CDLL(built)
        except (OSError, subprocess.CalledProcessError) as error:
            raise BackendUnavailable(f"it needs a C compiler, such as gcc: {error}") from None
    library.count_hits.argtypes, library.count_hits.restype = [ctypes.c_uint64] * 3, ctypes.c_uint64
    return library.count_hits


@cache
def fastest_c() -> Any:
    """A ceiling that is badly tuned for this CPU would flatter labkit."""
    builds = [build_c(chains) for chains in range(2, 9)]
    rounds = [[timeit(partial(f, SEED, 0, 2**25), number=1) for f in builds] for _ in range(7)]
    return builds[numpy.min(rounds, axis=0).argmin()]


def c_intrinsics(workers: int) -> Count:
    """With several workers, it shows what the hardware gains when nothing is shared at all."""
    count_hits = fastest_c()

    def count(samples: int) -> int:
        with ThreadPoolExecutor(workers) as pool:
            return sum(pool.map(lambda share: count_hits(SEED, *share), split(0, samples, workers)))

    return count


@cache
def cupy_arrays() -> Count:
    cupy, _ = with_cupy.cupy_and_gpus()
    generator = cupy.random.default_rng(SEED)

    def count(samples: int) -> int:
        hits = 0  # it becomes an array on the GPU, so that only the last line waits
        for _, size in pieces(0, samples, GPU_BLOCK):
            x, y = generator.random((2, size), dtype=cupy.float32)
            hits += cupy.count_nonzero(x * x + y * y < 1)
        return int(hits)

    return count


@cache
def curand() -> Count:
    """With labkit's grid, and timed as labkit is: by the wall clock, until the count is back."""
    cupy, _ = with_cupy.cupy_and_gpus()
    headers = importlib.import_module("cuda.pathfinder").find_nvidia_header_directory("curand")
    if not headers:
        raise BackendUnavailable(f"cuRAND's headers are missing. {gpu.HOW_TO_INSTALL}")
    source = (HERE / "curand.cu").read_text(encoding="utf-8")
    kernel = cupy.RawKernel(source, "count_hits", options=(f"-I{headers}",))
    blocks = gpu.BLOCKS_PER_MULTIPROCESSOR * cupy.cuda.Device().attributes["MultiProcessorCount"]

    def count(samples: int) -> int:
        totals = cupy.zeros(blocks, dtype=numpy.uint64)
        kernel((blocks,), (gpu.THREADS,), (numpy.uint64(SEED), numpy.uint64(samples // 2), totals))
        return int(totals.get().sum())

    return count
