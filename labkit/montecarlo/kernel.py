"""The fast loop for one CPU core. Compare it with `philox` and `count` in with_python.py.

The arithmetic is the same. Four things make it thousands of times faster:

1. It is compiled, and stores nothing: a sample is made, judged and forgotten inside the CPU.
2. Each variable is a vector with a lane for each of many pairs (see lanes.py).
3. A vector fills four or eight registers. A multiplication takes several clock cycles, and while
   one register waits for its result, the CPU works on the others.
4. Only the low word of the counter changes, so the compiler does the rest before the loop.
"""

from typing import Any

from numba import int64, uint32, uint64
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from labkit.montecarlo import stream
from labkit.montecarlo.lanes import Lanes, Products, Words

# What numba compiles for: this CPU, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES name another.
PLATFORM, CPU, FEATURES = cpu_target.target_context.codegen().magic_tuple()
# Chosen by measuring. AMD's Zen 5 does more steps at once than other CPUs, and needs more to do.
LANES = (32 if "+avx512f" in FEATURES else 16) * (2 if CPU == "znver5" else 1)


def misses(c0: Words, c1: Words, k0: Words, k1: Words) -> Products:
    """Count, in each lane, how many of a pair's two samples miss the circle.

    Python runs this only once, while numba compiles. So the `for` leaves no loop in the machine
    code, but ten copies of its body.
    """
    same = c0.lanes.all
    c2, c3 = same(0), same(0)
    for _ in range(stream.ROUNDS):
        p0, p1 = c0 * same(stream.MULTIPLIER_0), c2 * same(stream.MULTIPLIER_1)
        c0, c1 = p1.high() ^ (c1 ^ k0), p1.low()
        c2, c3 = p0.high() ^ (c3 ^ k1), p0.low()
        k0, k1 = k0 + same(stream.KEY_STEP_0), k1 + same(stream.KEY_STEP_1)
    x0, y0, x1, y1 = c0 >> 1, c1 >> 1, c2 >> 1, c3 >> 1
    # x² + y² is below 2**63, so bit 62 alone tells a miss. Adding up that bit needs no `if`.
    return ((x0 * x0 + y0 * y0) >> 62) + ((x1 * x1 + y1 * y1) >> 62)


def write_loop(lanes: Lanes, k0: Any, k1: Any, high: Any, first: Any, steps: Any) -> Any:
    """Generate the machine code of a loop that counts the misses in `steps` vectors of pairs."""
    c1, k0, k1 = lanes.all(high), lanes.all(k0), lanes.all(k1)
    return lanes.sum_over(first, steps, lambda c0: misses(c0, c1, k0, k1))


def _loop_with(count: int) -> Any:
    """Make write_loop an *intrinsic*: a function whose instructions numba takes from us."""

    def write(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        return write_loop(Lanes(code, count, spaced=PLATFORM.startswith("x86")), *arguments)

    def with_types(context: Any, k0: Any, k1: Any, high: Any, first: Any, steps: Any) -> Any:
        return int64(uint32, uint32, uint32, uint32, int64), write

    return intrinsic(with_types)


_in_vectors, _one_by_one = _loop_with(LANES), _loop_with(1)


def count_pairs(seed: Any, high: int, first: int, pairs: int) -> int:
    """Count the hits in pairs whose numbers share their high word. with_numba.py compiles this."""
    k0, k1 = uint32(seed), uint32(seed >> uint64(32))
    steps, left_over = divmod(pairs, LANES)
    missed = _in_vectors(k0, k1, uint32(high), uint32(first), steps)
    missed += _one_by_one(k0, k1, uint32(high), uint32(first + LANES * steps), left_over)
    return int(2 * pairs - missed)
