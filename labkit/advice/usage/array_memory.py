"""Estimate how much memory NumPy arrays need, from their shape and type, without making them."""

import math
import re
from dataclasses import dataclass
from typing import Any

from labkit.advice.usage.headroom import round_memory
from labkit.display import cards
from labkit.errors import BadInput
from labkit.model import units
from labkit.model.peaks import MEMORY_HEADROOM
from labkit.text import quoted

PYTHON_ITSELF = 50 * units.MIB  # what Python uses with NumPy loaded, rounded up
MOST_DIMENSIONS = 64  # NumPy's own limit


@dataclass(frozen=True)
class ArrayEstimate(cards.Shown):
    """The memory that some arrays of one shape and type need, and the --mem to ask for."""

    shape: tuple[int, ...]
    dtype: str
    bytes_each: int
    copies: int

    @property
    def bytes(self) -> int:
        """The size of all the arrays together."""
        return math.prod(self.shape) * self.bytes_each * self.copies

    @property
    def suggested_memory_bytes(self) -> int:
        """The memory to ask for: the arrays and Python itself, plus headroom, rounded up."""
        return round_memory(MEMORY_HEADROOM * (self.bytes + PYTHON_ITSELF))

    def __str__(self) -> str:
        factors = [*(f"{n:,}" for n in self.shape), f"{self.bytes_each} bytes ({self.dtype})"]
        factors += [f"{self.copies} arrays"] if self.copies > 1 else []
        size = (
            units.describe_memory(self.bytes)
            if self.bytes >= units.MIB
            else f"{self.bytes:,} bytes"
        )
        return (
            f"{' × '.join(factors)} = {size}\n"
            "With Python itself and 20% of headroom, start from "
            f"--mem={units.format_memory(self.suggested_memory_bytes)}.\n"
            "A result such as x * y is one more array: count it too."
        )

    def html(self) -> str:
        return cards.card(cards.BLUE, cards.preformatted(str(self)))


def estimate_memory(shape: Any, dtype: Any = "float64", copies: int = 1) -> ArrayEstimate:
    """Estimate the memory for `copies` arrays of one shape and type.

    `shape` is a length, a tuple, or a string such as "1000x1000". `dtype` is any NumPy type that
    has a fixed size.
    """
    import numpy

    parts = (
        re.split("[x×*]", shape.lower()) if isinstance(shape, str) else numpy.ravel(shape).tolist()
    )
    lengths = tuple(map(_length, parts))
    if len(lengths) > MOST_DIMENSIONS or math.prod(lengths) >= 2**63:
        raise BadInput("No array can be that large. Check the shape.")
    try:
        kind = numpy.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        kind = numpy.dtype(object)
    if kind.hasobject or not kind.itemsize:
        raise BadInput(
            f"{quoted(str(dtype))} is not a NumPy type of a fixed size. "
            "Choose one such as float64, float32, float16, int32 or bool."
        )
    return ArrayEstimate(lengths, kind.name, kind.itemsize, _length(copies, "number of copies"))


def _length(value: object, what: str = "length") -> int:
    try:
        if (number := float(str(value))).is_integer() and 1 <= number < 2**63:
            return int(number)
    except ValueError:
        pass
    raise BadInput(
        f"{quoted(str(value))} is not a {what}. Write whole numbers from 1 up, with no commas. "
        "A shape looks like 1e7 or 1000x1000."
    )
