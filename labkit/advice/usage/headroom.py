"""How much spare memory and time to ask for, and how to round a request to a tidy number."""

import math

from labkit.model.peaks import LEAST_MEMORY
from labkit.model.units import GIB, HOUR, MIB, MINUTE

TIME_HEADROOM = 1.5  # time varies more from run to run than memory does

# Each pair is (limit, step). An amount up to that limit is rounded up to a multiple of the step.
_MEMORY_STEPS = ((1000 * MIB, 50 * MIB), (4 * GIB, 256 * MIB), (32 * GIB, GIB), (math.inf, 4 * GIB))
_TIME_STEPS = ((10 * MINUTE, MINUTE), (HOUR, 5 * MINUTE), (6 * HOUR, 15 * MINUTE), (math.inf, HOUR))


def round_memory(size: float) -> int:
    """Round a number of bytes up to a tidy request, of at least LEAST_MEMORY."""
    return _round_up(max(size, LEAST_MEMORY), _MEMORY_STEPS)


def round_time(seconds: float) -> int:
    """Round a number of seconds up to a tidy time limit."""
    return _round_up(seconds, _TIME_STEPS)


def _round_up(amount: float, steps: tuple[tuple[float, int], ...]) -> int:
    step = next(step for most, step in steps if amount <= most)
    return math.ceil(amount / step) * step
