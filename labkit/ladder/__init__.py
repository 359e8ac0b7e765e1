"""Compare the speed of your own way of counting hits with the usual ways and with labkit's.

The result is called a ladder, and each way of counting is one of its rungs. A job calls
`measure(...).save(file)`, and a notebook shows the result with `load(file).plot()`.
"""

from labkit.ladder.comparison import Ladder, load
from labkit.ladder.measuring import measure
from labkit.ladder.rungs import Rung

__all__ = ["Ladder", "Rung", "load", "measure"]
