"""Estimate π from one random stream. Every back end counts exactly the same hits."""

import importlib
import operator
import time
from dataclasses import dataclass

from labkit.errors import BadInput

__all__ = ["BACKENDS", "Estimate", "count_hits", "estimate_pi"]

# Each lives in the file with_NAME.py, which is imported only when it is asked for.
BACKENDS = ("python", "numpy", "numba", "threads", "processes", "cuda", "cupy", "mpi")
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Estimate:
    hits: int
    samples: int
    seconds: float  # the counting alone: no compiling, no starting of workers
    backend: str
    workers: int
    simulated: bool  # a simulated GPU's time says nothing about a real one
    rank: int  # 0, except in the other ranks of an MPI program

    @property
    def pi(self) -> float:
        return 4 * self.hits / self.samples


def count_hits(samples: int, seed: int, start: int = 0, backend: str = "numba") -> int:
    """The hits among samples start, start + 1, ... of the stream that `seed` selects."""
    return _count(samples, seed, start, backend, None).hits


def estimate_pi(
    samples: int, seed: int, start: int = 0, backend: str = "numba", workers: int | None = None
) -> Estimate:
    """Count hits and time it. `workers` defaults to the CPUs that the job was given."""
    _whole_number("samples", samples, 1, 2**63 - 1)
    return _count(samples, seed, start, backend, workers)


def _count(samples: int, seed: int, start: int, backend: str, workers: int | None) -> Estimate:
    samples = _whole_number("samples", samples, 0, 2**63 - 1)
    seed = _whole_number("seed", seed, 0, 2**64 - 1)
    start = _whole_number("start", start, 0, 2**64 - samples)
    if workers is not None:
        workers = _whole_number("workers", workers, 1, MOST_WORKERS)
    if backend not in BACKENDS:
        raise BadInput(f"There is no back end {backend!r}. Choose from: {', '.join(BACKENDS)}.")
    with importlib.import_module(f"labkit.montecarlo.with_{backend}").ready(workers) as counter:
        began = time.perf_counter()
        hits = counter.count(seed, start, samples)
        seconds = time.perf_counter() - began
    return Estimate(
        hits, samples, seconds, backend, counter.workers, counter.simulated, counter.rank
    )


def _whole_number(name: str, value: int, least: int, most: int) -> int:
    if not hasattr(value, "__index__") or not least <= operator.index(value) <= most:
        raise BadInput(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return operator.index(value)
