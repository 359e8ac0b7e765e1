"""The indices of a job array, such as 0-9, 1,3,5 or 0-99:2%4."""

import re
from collections.abc import Iterable


def index_ranges(indices: str) -> list[range]:
    """A range for each part of the list. A part that falls, or has a step of 0, gives an empty one.

    What follows a % limits how many tasks run at once, so it adds no index.
    """
    parts = re.findall(r"([0-9]+)(?:-([0-9]+)(?::([0-9]+))?)?", indices.partition("%")[0])
    return [
        range(int(first), int(last or first) + 1, int(step or 1)) if int(step or 1) else range(0)
        for first, last, step in parts
    ]


def format_indices(indices: Iterable[int]) -> str:
    """Write indices as a list of ranges, such as 0-2,4,7-9."""
    runs: list[list[int]] = []
    for index in sorted(indices):
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in runs)
