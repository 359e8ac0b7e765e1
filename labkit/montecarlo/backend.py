"""What every back end provides."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Counter:
    """A back end that is ready to be timed: compiled, and with its workers started."""

    count: Callable[[int, int, int], int]  # (seed, start, samples) -> hits
    workers: int = 1
    simulated: bool = False
    rank: int = 0
