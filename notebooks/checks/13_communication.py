"""The exercises of lesson 13."""

import math
from random import Random

from halo_checks import check_start_swap, check_swap_halos
from ising_labs import check_placement_lab
from labkit.exercises import Exercise, StudentFunction

BLANK = "(comm, strip):\n    raise NotImplementedError  # replace this line with your code\n"


def check_fit(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.randrange(100, 900), 7e-6, 10**6, inputs.randrange(200, 900) * 1e-6)
    for small, quick, large, slow in ((1000, 3e-6, 9000, 7.5e-6), (8, 5e-5, 2**20, 9e-3), drawn):
        bandwidth = (large - small) / (slow - quick)
        latency = quick - small / bandwidth
        rough = "That is a good first guess, but each of the two times has both parts in it."
        answer.expect(
            answer(small, quick, large, slow),
            [latency, bandwidth],
            ([bandwidth, latency], "Return the latency first."),
            ([latency, 1 / bandwidth], "The bandwidth is bytes a second, not seconds a byte."),
            ([quick, large / slow], rough),
            ([quick, large / (slow - quick)], rough),
            ([quick, bandwidth], "The small message's bytes take some time too. Subtract it."),
            advice="The extra bytes of the large message take the extra time. Start from that.",
        )


def check_prediction(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.randrange(1010, 9000, 20), 20, 3e-9, 2e-6, 5e9)
    usual = ((1000, 8, 2e-9, 1e-5, 1e9), (250, 4, 5e-9, 3e-5, 1e8), (250, 3, 5e-9, 3e-5, 1e8))
    for size, ranks, spin, latency, bandwidth in (*usual, (300, 1, 4e-9, 1e-5, 1e9), drawn):
        rows, message = math.ceil(size / ranks), latency + size / bandwidth
        work, talk = rows * size * spin, 4 * message * (ranks > 1)
        most_rows = "The rank with the most rows decides. Round its rows up."
        answer.expect(
            answer(size, ranks, spin, latency, bandwidth),
            work + talk,
            (work + 4 * message, "A lone rank sends no messages."),
            (work + 2 * message, "A sweep is two half-sweeps, and each has two messages."),
            (work + message, "That is one message. Count those of a whole sweep."),
            (work + latency + 4 * size / bandwidth, "Every message pays the latency."),
            (2 * work + talk, "A half-sweep updates only half of the spins."),
            (size / ranks * size * spin + talk, most_rows),
            (size // ranks * size * spin + talk, most_rows),
            (work + size * spin + talk, "That is a row too many. The ranks may divide the size."),
            (rows * spin + talk, "Each row has `size` spins."),
            advice="Add the time for the busiest rank's spins to the time for its messages.",
        )


EXERCISES = (
    Exercise(
        id="13.1",
        name="latency_and_bandwidth",
        kind="function",
        points=1,
        check=check_fit,
        hint="Write the formula for each message, and subtract one from the other. The latency "
        "drops out, and leaves the bandwidth.",
    ),
    Exercise(
        id="13.2",
        name="halo.py",
        kind="program",
        points=4,
        check=check_swap_halos,
        hint="Find the two neighbours with `% comm.size`. Then use two calls of `Sendrecv`. In the "
        "first, every rank sends upwards, so what it receives comes from below.",
        starter=f"def swap_halos{BLANK}",
    ),
    Exercise(
        id="13.3",
        name="halo_start.py",
        kind="program",
        points=3,
        check=check_start_swap,
        hint="There are four requests: two `Irecv` and two `Isend`. Give one tag to the rows that "
        "travel upwards, and another to those that travel downwards.",
        starter=f"def start_swap{BLANK}",
    ),
    Exercise(
        id="13.4",
        name="sweep_seconds",
        kind="function",
        points=2,
        check=check_prediction,
        hint="`math.ceil` gives the rows of the busiest rank. Section 1 has a message's time.",
    ),
    Exercise(
        id="13.5",
        name="one_spin_at_a_time",
        kind="prose",
        points=2,
        hint="Put both ways into the formula of section 1. Which of its two parts is the larger?",
    ),
    Exercise(
        id="13.6",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_placement_lab,
        hint="Give each `srun` its own `--nodes` and `--ntasks`, as `ping_pong.sh` does.",
    ),
)
