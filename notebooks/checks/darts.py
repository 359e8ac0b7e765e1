"""Random points for the exercises that count hits in a quarter circle."""

from random import Random


def random_points(inputs: Random, count: int) -> tuple[list[float], list[float], int]:
    """x, y and the number of hits. No point is so near the edge that `<` and `<=` differ."""
    xs, ys = ([inputs.randrange(1, 1000, 2) / 1000 for _ in range(count)] for _ in "xy")
    return xs, ys, sum(x * x + y * y < 1 for x, y in zip(xs, ys, strict=True))
