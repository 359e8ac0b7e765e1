"""Vector instructions for numba.

A vector register holds several numbers side by side, in *lanes*, and one instruction works on all
of them. numba finds such instructions by itself for simple loops, but it leaves half of the speed
of ours unused. So kernel.py spells them out, with the classes here.

Nothing here computes a number. `a ^ b` on two `Words` *writes down* the instruction "xor these
lanes" for LLVM, the compiler inside numba. LLVM then makes it AVX-512, AVX2 or NEON code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from llvmlite.ir import IntType, VectorType
from numba.core.cgutils import alloca_once_value as variable
from numba.core.cgutils import for_range

BITS_32, BITS_64 = IntType(32), IntType(64)
CACHE_LINE_BYTES = 64


@dataclass(frozen=True)
class Lanes:
    """Makes vectors of `count` lanes, in the layout that suits a CPU."""

    code: Any  # the IRBuilder that collects the instructions
    count: int
    # x86 multiplies every second word of a register, so there each word has an unused neighbour.
    # ARM multiplies words that lie side by side.
    spaced: bool

    def all(self, word: Any) -> "Words":
        """Put one word in every lane. It is a Python int, or a 32-bit value of compiled code."""
        word = BITS_32(word) if isinstance(word, int) else word
        one = self.code.insert_element(VectorType(BITS_32, 1)(None), word, BITS_32(0))
        return self.pick(one, [0] * self.count)

    def sum_over(self, first: Any, steps: Any, body: Callable[["Words"], "Products"]) -> Any:
        """Generate a loop that sums body(n) for n = first, first + 1, ..., a vector at a time."""
        code, offsets = self.code, list(range(self.count))
        # Vectors that find no free register wait on the stack. One that straddles two cache lines
        # is slow to fetch, so this function's part of the stack must start where a line does.
        code.function.attributes.add("noinline")
        code.function.attributes.alignstack = CACHE_LINE_BYTES
        first_step = self.all(first) + self.pick(VectorType(BITS_32, self.count)(offsets), offsets)
        numbers = variable(code, first_step.vector)
        sums = variable(code, VectorType(BITS_64, self.count)(0))
        with for_range(code, steps):
            now = Words(self, code.load(numbers))
            code.store(code.add(code.load(sums), body(now).vector), sums)
            code.store((now + self.all(self.count)).vector, numbers)
        # Each lane has kept a sum of its own. Only now are they added to each other.
        return reduce(
            code.add, [code.extract_element(code.load(sums), BITS_32(n)) for n in offsets]
        )

    def pick(self, vector: Any, places: list[int]) -> "Words":
        """Fill the lanes from these places of a vector of words."""
        places = [place for place in places for _ in range(1 + self.spaced)]
        order = VectorType(BITS_32, len(places))(places)
        return Words(self, self.code.shuffle_vector(vector, vector, order))


@dataclass(frozen=True)
class Words:
    """A vector with a 32-bit number in each lane."""

    lanes: Lanes
    vector: Any

    def __xor__(self, other: "Words") -> "Words":
        return Words(self.lanes, self.lanes.code.xor(self.vector, other.vector))

    def __add__(self, other: "Words") -> "Words":
        return Words(self.lanes, self.lanes.code.add(self.vector, other.vector))

    def __rshift__(self, bits: int) -> "Words":
        return Words(self.lanes, self.lanes.code.lshr(self.vector, self.vector.type(bits)))

    def __mul__(self, other: "Words") -> "Products":
        return Products(self.lanes, self.lanes.code.mul(self._widened(), other._widened()))

    def _widened(self) -> Any:
        """Widen each lane to 64 bits. This is free: LLVM merges it into the multiplication."""
        code, wide = self.lanes.code, VectorType(BITS_64, self.lanes.count)
        if self.lanes.spaced:
            return code.and_(code.bitcast(self.vector, wide), wide(0xFFFFFFFF))
        return code.zext(self.vector, wide)


@dataclass(frozen=True)
class Products:
    """A vector with a 64-bit number in each lane, as multiplying two `Words` gives."""

    lanes: Lanes
    vector: Any

    def __add__(self, other: "Products") -> "Products":
        return Products(self.lanes, self.lanes.code.add(self.vector, other.vector))

    def __rshift__(self, bits: int) -> "Products":
        return Products(self.lanes, self.lanes.code.lshr(self.vector, self.vector.type(bits)))

    def high(self) -> Words:
        """Return the upper 32 bits of each lane."""
        return self.lanes.pick(self._as_words(), list(range(1, 2 * self.lanes.count, 2)))

    def low(self) -> Words:
        """Return the lower 32 bits of each lane."""
        if self.lanes.spaced:  # the high halves may stay where they are, as the unused neighbours
            return Words(self.lanes, self._as_words())
        return self.lanes.pick(self._as_words(), list(range(0, 2 * self.lanes.count, 2)))

    def _as_words(self) -> Any:
        return self.lanes.code.bitcast(self.vector, VectorType(BITS_32, 2 * self.lanes.count))
