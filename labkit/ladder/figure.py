"""Draw a ladder, with a row for each way of counting and its speed on a logarithmic axis."""

import textwrap

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labkit.ladder.rungs import Rung, millions

# Shape as well as colour tells them apart: marker, size, colour, and the words of the legend.
LOOKS = {
    "mine": ("*", 16, "tab:red", "your code"),
    "labkit": ("o", 7, "tab:blue", "labkit"),
    "peer": ("s", 6, "dimgrey", "for comparison"),
}


def draw(rungs: list[Rung], machine: str) -> Figure:
    """Return the figure for these rungs, from top to bottom, with `machine` in its title."""
    figure, axes = pyplot.subplots(figsize=(8.5, 1.9 + 0.36 * len(rungs)), layout="constrained")
    for height, rung in enumerate(rungs):
        _draw_rung(axes, height, rung)
    # parse_math=False: a name with dollar signs in it stays text.
    axes.set_yticks(range(len(rungs)), [rung.label for rung in rungs], parse_math=False)
    for label, rung in zip(axes.get_yticklabels(), rungs, strict=True):
        label.set_fontweight("bold" if rung.owner == "mine" else "normal")
    _label_axes(axes, rungs)
    figure.suptitle(f"{_sizes(rungs)}\n{machine}", fontsize="medium", parse_math=False)
    handles, words = axes.get_legend_handles_labels()
    kinds = dict(sorted(zip(words, handles, strict=True), key=lambda kind: kind[0], reverse=True))
    figure.legend(kinds.values(), kinds, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_rung(axes: Axes, height: int, rung: Rung) -> None:
    if not rung.seconds:
        why = textwrap.shorten(f"not measured: {rung.missing}", 70)
        place = axes.get_yaxis_transform()
        axes.text(0.01, height, why, transform=place, va="center", style="italic", parse_math=False)
        return
    marker, size, colour, words = LOOKS[rung.owner]
    axes.axhline(height, color="0.88", zorder=0)
    axes.hlines(height, min(rung.rates) / 1e6, max(rung.rates) / 1e6, color=colour)
    axes.plot(rung.rate / 1e6, height, marker, markersize=size, color=colour, label=words)
    end = (max(rung.rates) / 1e6, height)
    axes.annotate(millions(rung.rate), end, (11, 2), textcoords="offset points")


def _label_axes(axes: Axes, rungs: list[Rung]) -> None:
    rates = [rate / 1e6 for rung in rungs for rate in rung.rates] or [1]
    axes.set(xscale="log", xlim=(min(rates) / 2, max(rates) * 5), ylim=(len(rungs) - 0.4, -0.7))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.grid(axis="x", color="0.88")
    axes.set_xlabel("million samples a second (log scale; a line spans the repeated runs)")
    apart = axes.secondary_yaxis("right")
    times = [f"{rung.first_call_seconds:.2f} s" if rung.seconds else "" for rung in rungs]
    apart.set_yticks(range(len(rungs)), times)
    apart.set_ylabel("first call (compiling),\ntimed apart")


def _sizes(rungs: list[Rung]) -> str:
    sizes = [rung.samples for rung in rungs if rung.seconds] or [rungs[0].samples]
    least, most = min(sizes), max(sizes)
    return f"N = {most:,} on every rung" if least == most else f"N from {least:,} to {most:,}"
