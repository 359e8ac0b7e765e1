"""A list that grows at the top, and leaves the keyboard's focus where it is.

When a box's children change, ipywidgets draws all of them anew from the first difference on, and
the focus is lost with the old drawing. So the box has fixed places, filled from the bottom.
"""

from collections.abc import Sequence
from typing import Any

import ipywidgets


class StableList:
    """A column of widgets to which rows can be added without redrawing the others."""

    def __init__(self, places: int) -> None:
        layout = ipywidgets.Layout()
        self._places = [ipywidgets.VBox(layout=layout) for _ in range(places)]
        self.widget = ipywidgets.VBox(self._places)

    def show(self, rows: Sequence[Any]) -> None:
        """Rows that are here already stay where they are. The others go above them."""
        for place in self._places:
            place.children = [row for row in place.children if row in rows]
        held = [row for place in self._places for row in place.children]
        new = [row for row in rows if row not in held]
        top = next((n for n, place in enumerate(self._places) if place.children), len(self._places))
        if len(new) > top:  # no room is left above, so start again from the bottom
            for place in self._places:
                place.children = []
            new, top = list(rows), len(self._places)
        for place, row in zip(self._places[top - len(new) : top], new, strict=True):
            place.children = [row]
