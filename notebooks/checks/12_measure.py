"""The exercises of lesson 12."""

from random import Random

import numpy

from ising_labs import check_profile_lab
from ising_reference import energy
from labkit.exercises import Exercise, StudentFunction
from numpy_harnesses import with_a_whole_lattice

WHOLE = "The fractions are lost. An array of whole numbers, such as `np.array([0])`, drops them."


def check_energy(answer: StudentFunction, inputs: Random) -> None:
    fixed = Random(12)
    for size, draw, ups in ((5, fixed, 4), (4, fixed, 99), (7, fixed, 1), (60, inputs, 3)):
        spins = numpy.array([draw.choices((1, -1), (ups, 1), k=size) for _ in range(size)])
        right = energy(spins)
        down, across = (int(numpy.sum(spins * numpy.roll(spins, 1, axis))) for axis in (0, 1))
        unwrapped = numpy.sum(spins[1:] * spins[:-1]) + numpy.sum(spins[:, 1:] * spins[:, :-1])
        one_way = "That counts the pairs of only one direction. Roll along both axes."
        answer.expect(
            answer(spins, shown_as=f"{size} by {size} spins"),
            right,
            (-right, "The sign is wrong. A pair that agrees adds −1."),
            (2 * right, "That counts each pair twice. Take two of a spin's four neighbours."),
            (right / size**2, "That is the energy of one spin. Return the total."),
            (-unwrapped, "The lattice wraps round, so the pairs across its edges count too."),
            *((-pairs * times, one_way) for pairs in (down, across) for times in (1, 2)),
            advice="Return one number: multiply each spin by its neighbours above and to the left, "
            "and add it all up. Without `axis`, `np.roll` treats the table as one long row.",
        )


def check_shortest_time(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.randrange(51, 99) * 1e9, 3e9, 7e9, 2e9, inputs.randrange(2, 9))
    usual = ((30e9, 950e9, 20e9, 7e9, 4), (80e9, 9e9, 23e9, 5e9, 16), (1e6, 5e6, 9e9, 3e9, 1))
    for size, operations, bandwidth, rate, cores in (*usual, drawn):
        fetching, calculating = size / bandwidth, operations / rate / cores
        answer.expect(
            answer(size, operations, bandwidth, rate, cores),
            max(fetching, calculating),
            (fetching + calculating, "The two happen at the same time, so do not add them."),
            (max(fetching / cores, calculating), "More cores bring no more bandwidth."),
            (min(fetching, calculating), "That is the faster of the two. The slower one decides."),
            (max(fetching, calculating * cores), "The cores share the operations among them."),
            advice="Work out the time for fetching and the time for calculating, one by one.",
        )


def _on_demand(durations: list[float], workers: int) -> float:
    free_at = [0.0] * workers
    for seconds in durations:
        free_at[free_at.index(min(free_at))] += seconds
    return max(free_at)


def check_finish_time(answer: StudentFunction, inputs: Random) -> None:
    cases: list[tuple[list[float], int]] = [
        ([9, 1, 2, 3, 8, 2, 7], 3),
        ([2, 3, 4, 6], 2),
        ([20, 1, 1, 1], 2),
        ([4, 4, 4, 4, 4], 4),
        ([1.5, 0.25, 3.125], 1),
        ([3, 7], 5),
        ([inputs.randrange(1, 99) for _ in range(8)], 3),
    ]
    for durations, workers in cases:
        in_turn = max(sum(durations[worker::workers]) for worker in range(workers))
        largest_first = _on_demand(sorted(durations, reverse=True), workers)
        answer.expect(
            answer(durations, workers),
            _on_demand(durations, workers),
            (sum(durations) / workers, "That is a perfect balance, but a piece cannot be cut."),
            (in_turn, "That deals the pieces out in turn. Give each to the one who is free first."),
            (_on_demand([each // 1 for each in durations], workers), WHOLE),
            (largest_first, "Keep the pieces in the order of the list."),
            advice="Keep the time at which each worker is free. The answer is the latest of them.",
        )


EXERCISES = (
    Exercise(
        id="12.1",
        name="energy",
        kind="function",
        points=3,
        check=check_energy,
        hint="One `np.roll` gives every spin's neighbour above, and another its neighbour to the "
        "left. Then do the slow function's sum on the three whole arrays, and use `np.sum`.",
        harness=with_a_whole_lattice,
    ),
    Exercise(
        id="12.2",
        name="shortest_time",
        kind="function",
        points=2,
        check=check_shortest_time,
        hint="Find two times, one for fetching and one for calculating. Only one of them gets "
        "shorter with more cores.",
    ),
    Exercise(
        id="12.3",
        name="finish_time",
        kind="function",
        points=3,
        check=check_finish_time,
        hint="Keep a list with the time at which each worker is free, all 0 at first. Add each "
        "piece to the smallest entry.",
    ),
    Exercise(
        id="12.4",
        name="sixty_four_threads",
        kind="prose",
        points=2,
        hint="How much arithmetic is there for each number? What do the cores of a node share?",
    ),
    Exercise(
        id="12.5",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_profile_lab,
        hint="Section 2 has a script to start from. Change its program, its numbers and its log.",
    ),
)
