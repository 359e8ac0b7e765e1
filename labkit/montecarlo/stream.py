"""The course's random stream: Philox4x32-10.

An ordinary generator makes each number from the one before. Philox makes it from its position
alone, so any worker can jump to any sample, and every split of the work counts the same hits.

One call scrambles a counter into four 32-bit words. That is two points: samples 2p and 2p + 1.
"""

from typing import Any

from numpy import uint64

ROUNDS = 10
MULTIPLIER_0, MULTIPLIER_1 = 0xD2511F53, 0xCD9E8D57
KEY_STEP_0, KEY_STEP_1 = 0x9E3779B9, 0xBB67AE85
LOW_32_BITS = 0xFFFFFFFF
RADIUS_SQUARED = 2**62  # a coordinate has 31 bits


def pair_hits(pair: Any, seed: Any) -> tuple[Any, Any]:
    """Whether samples 2 * pair and 2 * pair + 1 are hits.

    `pair` is a uint64 or an array of them, so this one function serves NumPy, CuPy, numba and
    CUDA. Every constant is cast, because numba turns a mix of signed and unsigned into floats.
    """
    low, shift, one = uint64(LOW_32_BITS), uint64(32), uint64(1)
    c0, c1, c2, c3 = pair & low, pair >> shift, uint64(0), uint64(0)
    k0, k1 = seed & low, seed >> shift
    for _ in range(ROUNDS):
        p0, p1 = c0 * uint64(MULTIPLIER_0), c2 * uint64(MULTIPLIER_1)
        c0, c1, c2, c3 = (p1 >> shift) ^ c1 ^ k0, p1 & low, (p0 >> shift) ^ c3 ^ k1, p0 & low
        k0, k1 = (k0 + uint64(KEY_STEP_0)) & low, (k1 + uint64(KEY_STEP_1)) & low
    x0, y0, x1, y1 = c0 >> one, c1 >> one, c2 >> one, c3 >> one
    return x0 * x0 + y0 * y0 < uint64(RADIUS_SQUARED), x1 * x1 + y1 * y1 < uint64(RADIUS_SQUARED)
