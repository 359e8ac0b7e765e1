"""The runs that `labkit right-size` makes, and their plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labkit.display.plots import memory_axes
from labkit.model.units import MIB, describe_memory, format_memory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The words under each bar, and its hatching, say the same as its colour.
_LOOKS = {"completed": ("#a5d6a7", ""), "out of memory": ("#ef9a9a", "xx"), "failed": ("0.8", "//")}


@dataclass(frozen=True)
class Attempt:
    """One run of a job whose memory is being sized."""

    id: str
    requested_bytes: int
    outcome: str  # "completed", "out of memory" or "failed"
    peak_bytes: int | None
    suggested_bytes: int | None
    why_unknown: str

    def __str__(self) -> str:
        request, peak = format_memory(self.requested_bytes), describe_memory(self.peak_bytes)
        return f"Job {self.id} with --mem={request}: {self.outcome}; highest reading {peak}"


def plot_attempts(tried: Sequence[Attempt]) -> "Figure":
    """A bar for each run's memory request, with a mark at the peak that was measured."""
    figure, axes = memory_axes()
    for place, attempt in enumerate(tried):
        colour, hatch = _LOOKS[attempt.outcome]
        bar = axes.bar(
            place, attempt.requested_bytes / MIB, 0.6, color=colour, hatch=hatch, ec="0.5"
        )
        axes.bar_label(bar, [f"--mem={format_memory(attempt.requested_bytes)}"], padding=6)
    peaks = [(place, a.peak_bytes / MIB) for place, a in enumerate(tried) if a.peak_bytes]
    if peaks:
        axes.plot(*zip(*peaks, strict=True), "kD", label="highest that Slurm measured")
        figure.legend(loc="outside upper right", frameon=False)
    axes.set_xticks(range(len(tried)), [f"{n}\n{a.outcome}" for n, a in enumerate(tried, start=1)])
    axes.set(xlabel="attempt (a bar is its request)", xlim=(-0.7, len(tried) - 0.3))
    axes.margins(y=0.15)
    return figure
