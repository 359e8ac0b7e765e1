"""Plots of a job's memory. Matplotlib is loaded only when one is drawn."""

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from labkit.display import cards
from labkit.model.records import Attempt
from labkit.model.units import MIB, format_memory

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The words under each bar, and its hatching, say the same as its colour.
_LOOKS = {"completed": ("#a5d6a7", ""), "out of memory": ("#ef9a9a", "xx"), "failed": ("0.8", "//")}


class Plotted(cards.Shown):
    """A result that a notebook shows as its plot, with its words below."""

    def plot(self) -> "Figure":
        """The result as a Matplotlib figure."""
        raise NotImplementedError

    def description(self) -> str:
        """What the plot shows, for a reader who cannot see it."""
        raise NotImplementedError

    def html(self) -> str:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="png")
        source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
        image = f'<img src="{source}" alt="{escape(self.description())}" style="max-width:100%">'
        return cards.card(cards.BLUE, image, cards.preformatted(str(self)))


def _memory_axes() -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set_ylabel("memory (MiB)")
    return figure, axes


def attempts(tried: Sequence[Attempt]) -> "Figure":
    """A bar for each run's memory request, with a mark at the peak that was measured."""
    figure, axes = _memory_axes()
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


def memory_over_time(
    job_id: str, samples: Sequence[tuple[float, int]], requested: int | None
) -> "Figure":
    """A line of a job's memory over time, with a dashed line at its request."""
    figure, axes = _memory_axes()
    axes.plot(
        [when for when, _ in samples], [size / MIB for _, size in samples], "o-", label="in use"
    )
    if requested:
        axes.axhline(requested / MIB, color=cards.RED, linestyle="--", label="requested")
    axes.set(xlabel=f"seconds since job {job_id} started", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
