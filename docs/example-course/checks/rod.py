"""What the checks of lesson 20 share. Students get this file too."""

BUILD = "mpicc -O2 heat.c -o heat"


def temperatures(cells, steps, hot):
    """Work out the rod in one piece."""
    rod = [hot] + [0] * (cells + 1)
    for _ in range(steps):
        rod[1:-1] = [sum(rod[place : place + 3]) / 3 for place in range(cells)]
    return rod[1:-1]
