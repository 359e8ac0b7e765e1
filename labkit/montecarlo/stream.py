"""The course's random stream: Philox4x32-10.

An ordinary generator makes each number from the one before. Philox makes it from its position
alone, so any worker can jump to any sample, and every split of the work counts the same hits.

One call scrambles a counter into four 32-bit words. That is two points, so we call it a *pair*:
pair p holds samples 2p and 2p + 1. with_python.py is the plainest version, to read first.
"""

ROUNDS = 10
MULTIPLIER_0, MULTIPLIER_1 = 0xD2511F53, 0xCD9E8D57
KEY_STEP_0, KEY_STEP_1 = 0x9E3779B9, 0xBB67AE85
LOW_32_BITS = 0xFFFFFFFF
RADIUS_SQUARED = 2**62  # a coordinate has 31 bits
