"""Estimate π by counting random points that fall inside a quarter circle, called hits.

A back end is one way of counting, such as NumPy, threads or a GPU. All of them use the same stream
of random points, so they count exactly the same hits.
"""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from labkit.montecarlo.arguments import (
    BACKENDS,
    MOST_SAMPLES,
    MOST_WORKERS,
    check_backends,
    whole_number,
)
from labkit.montecarlo.backend import load

__all__ = ["BACKENDS", "Estimate", "count_hits", "estimate_pi"]

Number = int | float | str  # 1e8 and "1e8" are whole numbers too
Progress = Callable[[int, int], None]  # (samples done, samples in all)


@dataclass(frozen=True)
class Estimate:
    """The result of `estimate_pi`: the hits, and how they were counted and in what time."""

    hits: int
    samples: int
    seconds: float  # the counting alone: no compiling, no starting of workers
    backend: str
    workers: int
    simulated: bool  # a simulated GPU's time says nothing about a real one
    rank: int  # 0, except in the other ranks of an MPI program

    @property
    def pi(self) -> float:
        """The estimate of π, which is four times the share of hits."""
        return 4 * self.hits / self.samples


def count_hits(samples: Number, seed: Number, start: Number = 0, backend: str = "numba") -> int:
    """Count the hits among `samples` points of the stream that `seed` selects, from `start` on."""
    return _count(whole_number("samples", samples, 0, MOST_SAMPLES), seed, start, backend).hits


def estimate_pi(
    samples: Number,
    seed: Number,
    start: Number = 0,
    backend: str = "numba",
    workers: Number | None = None,
    *,
    rank_backend: str = "threads",
    progress: Progress | None = None,
) -> Estimate:
    """Count hits as `count_hits` does, time the counting, and return an `Estimate`.

    `workers` defaults to the number of CPUs that the job was given. With the mpi back end, each
    rank counts with `rank_backend`, and only rank 0 calls `progress`.
    """
    samples = whole_number("samples", samples, 1, MOST_SAMPLES)
    if workers is not None:
        workers = whole_number("workers", workers, 1, MOST_WORKERS)
    return _count(samples, seed, start, backend, workers, rank_backend, progress)


def _count(
    samples: int,
    seed: Number,
    start: Number,
    backend: str,
    workers: int | None = None,
    rank_backend: str = "threads",
    progress: Progress | None = None,
) -> Estimate:
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    start = whole_number("start", start, 0, 2**64 - samples)
    check_backends(backend, rank_backend)
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done = min(samples, done + more)
        if progress and counter.rank == 0:
            progress(done, samples)

    options = {"rank_backend": rank_backend} if backend == "mpi" else {}
    with load(backend).ready(workers, **options) as counter:
        began = time.perf_counter()
        hits = counter.count(seed, start, samples, advance)
        seconds = time.perf_counter() - began
        if done < samples:  # rank 0 knows only its own share, which may be the smallest
            advance(samples)
    return Estimate(
        hits, samples, seconds, backend, counter.workers, counter.simulated, counter.rank
    )


def __getattr__(name: str) -> ModuleType:
    """Import a back end's module, such as `with_cuda`, when it is first used."""
    if name not in [f"with_{backend}" for backend in BACKENDS]:
        raise AttributeError(f"labkit.montecarlo has no {name!r}. It has: {', '.join(__all__)}")
    return importlib.import_module(f"labkit.montecarlo.{name}")
