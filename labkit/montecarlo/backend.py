"""What every back end provides, and the parts that they share."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from labkit.montecarlo.work import pieces

Count = Callable[[int, int, int], int]  # (seed, start, samples) -> hits
Advance = Callable[[int], None]  # is told how many more samples are done
LongCount = Callable[[int, int, int, Advance], int]


@dataclass(frozen=True)
class Counter:
    """A back end that is ready to be timed: its code is compiled and its workers have started."""

    count: LongCount
    workers: int = 1
    simulated: bool = False
    rank: int = 0


def load(backend: str) -> ModuleType:
    """Import a back end's file, with_NAME.py. Its `ready` function yields a `Counter`."""
    return importlib.import_module(f"labkit.montecarlo.with_{backend}")


def in_pieces(count: Count, size: int) -> LongCount:
    """Wrap `count` so that it works through the samples in pieces of `size`.

    Compiled code cannot be interrupted, but between pieces Python sees Ctrl-C and can show
    progress. So each back end chooses a size that takes it about a tenth of a second or less.
    """

    def count_all(seed: int, start: int, samples: int, advance: Advance) -> int:
        hits = 0
        for first, length in pieces(start, samples, size):
            hits += count(seed, first, length)
            advance(length)
        return hits

    return count_all
