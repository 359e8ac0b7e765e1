"""Save a ladder, with a rung that was measured and one that could not be."""

from labkit import ladder
from labkit.montecarlo import count_hits

mine = {"mine": lambda samples: count_hits(samples, seed=1, backend="numpy")}
ladder.measure(1e5, mine, beside=["NumPy blocks", "labkit cuda"]).save("ladder.json")
