"""The ladder of speed-ups: time your own way of counting hits beside the usual ones and labkit's.

A job calls `measure(...).save(file)`, and a notebook shows it with `load(file).plot()`.
"""

from labkit.ladder.measuring import measure
from labkit.ladder.rungs import Ladder, Rung, load

__all__ = ["Ladder", "Rung", "load", "measure"]
