"""Pieces of the stream with their hits, and a way to count them in another process."""

import os
import random
import subprocess
import sys

from labkit.montecarlo import count_hits

# seed, start, samples, hits. The hits come from the randomgen package's Philox.
SMALL = [(1, 0, 7, 4), (0, 0, 1000, 783), (2**63 + 5, 2**33 - 501, 1001, 779)]
MEDIUM = [*SMALL, (42, 0, 1_000_000, 785_856)]
LARGE = [*MEDIUM, (2026, 0, 10_000_000, 7_852_857)]
ALL = [*LARGE, (12345, 0, 2**28, 210_825_311)]

# Where a sample's number, or a pair's, outgrows 31, 32, 63 or 64 bits.
EDGES = [0, 2**31, 2**32, 2**33, 3 * 2**33, 2**63, 2**64]


def start_near(edge, before, samples):
    return max(0, min(edge - before, 2**64 - samples))


def awkward(repeats):
    """Seeded pieces, odd and even, across each edge. The plain Python back end gives their hits."""
    draw, cases = random.Random(2026), []
    for edge in EDGES * repeats:
        for samples in (1, 2, draw.randint(3, 20), draw.randint(250, 600)):
            seed = draw.choice([draw.getrandbits(64), draw.getrandbits(64), 2**64 - 1, 2**32])
            start = start_near(edge, draw.randint(0, samples), samples)
            cases.append((seed, start, samples, count_hits(samples, seed, start, "python")))
    return cases


def counting_program(backend, cases, **options):
    return (
        "from labkit.montecarlo import estimate_pi\n"
        f"runs = [estimate_pi(n, seed, start, {backend!r}, **{options})\n"
        f"        for seed, start, n, _ in {cases}]\n"
        "if runs[0].rank == 0: print([run.hits for run in runs], runs[0].simulated)\n"
    )


def python(program, launcher=(), **variables):
    command = [*launcher, sys.executable, "-c", program]
    return subprocess.check_output(command, text=True, env=os.environ | variables, timeout=300)


def expected(cases, simulated=False):
    return f"{[hits for *_, hits in cases]} {simulated}\n"
