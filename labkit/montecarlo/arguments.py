"""Validate the arguments of `count_hits` and `estimate_pi`, before any back end is loaded."""

import operator
import re
from decimal import Decimal
from typing import Any

from labkit.errors import BadInput

BACKENDS = ("python", "numpy", "numba", "threads", "processes", "cuda", "cupy", "mpi")
RANK_BACKENDS = ("threads", "cuda", "cupy")
MOST_SAMPLES = 2**63 - 1
MOST_WORKERS = 1024
LARGEST_EXACT_FLOAT = 2**53


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Convert a value such as 100, 1e8 or "1e8" to an int, and check that it is in range."""
    if isinstance(value, float) and LARGEST_EXACT_FLOAT < value <= most:
        raise BadInput(f"{name} is the float {value!r}, which has lost digits. Write it as an int.")
    if isinstance(value, str) and re.fullmatch(r"\s*\d{1,3}[.,]\d{3}\s*", value):
        raise BadInput(
            f"{name} is {value!r}, where the mark could mean decimals or thousands. Leave it out."
        )
    try:
        number = Decimal(value if isinstance(value, str | float) else operator.index(value))
        if least <= number <= most and number == number.to_integral_value():
            return int(number)
    except (TypeError, ArithmeticError):  # no number at all
        pass
    raise BadInput(
        f"{name} must be a whole number from {least} to {most:_}, not {value!r}. "
        "Write it like 1000, 1_000 or 1e3."
    )


def check_backends(backend: str, rank_backend: str) -> None:
    """Raise `BadInput` unless both back ends exist and can be used together."""
    if backend not in BACKENDS:
        raise BadInput(f"There is no back end {backend!r}. Choose from: {', '.join(BACKENDS)}.")
    if rank_backend not in RANK_BACKENDS:
        raise BadInput(
            f"A rank cannot count with {rank_backend!r}. Choose from: {', '.join(RANK_BACKENDS)}."
        )
    if rank_backend != "threads" and backend != "mpi":
        raise BadInput(
            f"Only the mpi back end has ranks. Choose mpi, or {rank_backend} itself for one GPU."
        )
