"""A request with room to spare, in numbers that a person would write."""

import math

from labkit.model.units import GIB, HOUR, MIB, MINUTE

MEMORY_HEADROOM = 1.2
TIME_HEADROOM = 1.5  # time varies more from run to run than memory does
LEAST_MEMORY = 100 * MIB  # bash, srun and Python's start need some, too briefly to be sampled

# Up to each amount, round up to a multiple of the step beside it.
_MEMORY_STEPS = ((1000 * MIB, 50 * MIB), (4 * GIB, 256 * MIB), (32 * GIB, GIB), (math.inf, 4 * GIB))
_TIME_STEPS = ((10 * MINUTE, MINUTE), (HOUR, 5 * MINUTE), (6 * HOUR, 15 * MINUTE), (math.inf, HOUR))


def round_memory(size: float) -> int:
    return _round_up(max(size, LEAST_MEMORY), _MEMORY_STEPS)


def round_time(seconds: float) -> int:
    return _round_up(seconds, _TIME_STEPS)


def _round_up(amount: float, steps: tuple[tuple[float, int], ...]) -> int:
    step = next(step for most, step in steps if amount <= most)
    return math.ceil(amount / step) * step
