"""A rung of a ladder: the measured speed of one way of counting hits."""

import statistics
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Owner = Literal["mine", "peer", "labkit"]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Rung(BaseModel):
    """One way of counting, and how long it took."""

    name: str
    owner: Owner
    samples: int = Field(gt=0, lt=2**63)  # in each timed run
    seconds: list[Seconds] = []  # one for each timed run
    first_call_seconds: float = 0  # the warm-up: importing, compiling and starting workers
    hits: int | None = None
    workers: int = 1
    missing: str | None = None  # why it was not measured

    @property
    def rates(self) -> list[float]:
        """The speed of each timed run, in samples a second."""
        return [self.samples / seconds for seconds in self.seconds]

    @property
    def rate(self) -> float:
        """The median speed in samples a second, or 0 if the rung was not measured."""
        return statistics.median(self.rates or [0])

    @property
    def label(self) -> str:
        """The rung's name, with its number of workers if it had several."""
        return f"{self.name}, {self.workers} workers" if self.workers > 1 else self.name


def millions(rate: float) -> str:
    """Format a speed in samples a second as millions of them."""
    return f"{rate / 1e6:,.0f}" if rate >= 1e7 else f"{rate / 1e6:.2f}"
