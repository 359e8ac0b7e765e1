"""The ladder of speed-ups: time your own way of counting hits beside the usual ones and labkit's.

A job calls `measure(...).save(file)`, and a notebook shows it with `load(file).plot()`.
"""

from labkit.ladder.comparison import Ladder, load
from labkit.ladder.measuring import measure
from labkit.ladder.rungs import Rung

__all__ = ["Ladder", "Rung", "load", "measure"]
