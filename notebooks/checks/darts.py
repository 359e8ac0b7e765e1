"""Points for the exercises that count hits in a quarter circle."""

from random import Random

# The two points of our grid that are nearest to the circle, from inside and from outside.
JUST_INSIDE, JUST_OUTSIDE = (0.695, 0.719), (0.303, 0.953)


def random_points(inputs: Random, count: int) -> tuple[list[float], list[float], int]:
    """Return x, y and the number of hits. No point is so near the edge that `<` and `<=` differ.

    The first and the last point are hits, so that an answer which skips one always counts wrongly.
    Two are the same, and some lie very near the edge.
    """
    drawn = [[inputs.randrange(1, 1000, 2) / 1000 for _ in "xy"] for _ in range(count - 4)]
    points = [JUST_INSIDE, JUST_OUTSIDE, (0.001, 0.999), *drawn, JUST_INSIDE]
    xs, ys = (list(column) for column in zip(*points, strict=True))
    return xs, ys, hits_among(xs, ys)


def hits_among(xs: list[float], ys: list[float]) -> int:
    """Count the points that lie inside the quarter circle."""
    return sum(x * x + y * y < 1 for x, y in zip(xs, ys, strict=True))
