"""Plots of a job's memory. Matplotlib is loaded only when one is drawn."""

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from labkit.display import cards
from labkit.model.units import MIB

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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


def memory_axes() -> tuple["Figure", "Axes"]:
    """An empty figure whose vertical axis is memory."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set_ylabel("memory (MiB)")
    return figure, axes


def memory_over_time(
    job_id: str, samples: Sequence[tuple[float, int]], requested: int | None
) -> "Figure":
    """A line of a job's memory over time, with a dashed line at its request."""
    figure, axes = memory_axes()
    axes.plot(
        [when for when, _ in samples], [size / MIB for _, size in samples], "o-", label="in use"
    )
    if requested:
        axes.axhline(requested / MIB, color=cards.RED, linestyle="--", label="requested")
    axes.set(xlabel=f"seconds since job {job_id} started", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
