"""The exercises of lesson 20."""

import math
import re

from rod import BUILD, temperatures

from labkit.exercises import Exercise, Mistake


def check_next_temperature(answer, inputs):
    left, middle, right = (inputs.uniform(1, 100) for _ in range(3))
    answer.expect(
        answer(left, middle, right),
        (left + middle + right) / 3,
        ((left + right) / 2, "The cell's own temperature counts too."),
    )


def check_heat(program, inputs):
    program.build(BUILD)
    hot = inputs.randrange(100, 1000)
    right = temperatures(6, 20, hot)
    run = program.run("./heat", 6, 20, hot, ranks=2, show=True)
    run.expect(right, advice="Does each rank get its neighbour's end cell in every step?")
    try:
        program.run("./heat", 6, 20, hot, ranks=3, show=True).expect(right)
    except Mistake as mistake:
        return 0.5, f"It is right on two ranks, but a middle rank has two neighbours. {mistake}"


def check_lab(record, inputs):
    if not any(step.tasks == 4 and step.nodes == 2 for step in record.job.steps):
        raise Mistake("No step of the job ran four tasks on two nodes.")
    numbers = re.findall(r"\d\.\d{9}e[+-]\d+", "\n".join(record.results.values()))
    right = temperatures(10, 50, record.seed)
    if len(numbers) != len(right):
        raise Mistake(f"The log shows {len(numbers)} temperatures, and the rod has {len(right)}.")
    pairs = zip(map(float, numbers), right, strict=True)
    if not all(math.isclose(got, wanted, rel_tol=1e-6) for got, wanted in pairs):
        raise Mistake("These are not the temperatures after 50 steps, with your seed as HOT.")


EXERCISES = [
    Exercise(
        id="20.1",
        name="next_temperature",
        kind="function",
        points=1,
        check=check_next_temperature,
        hint="Take the mean of the three.",
    ),
    Exercise(
        id="20.2",
        name="heat.c",
        kind="program",
        points=4,
        check=check_heat,
        hint="One `MPI_Sendrecv` passes cells to the right, and a second passes them to the left.",
    ),
    Exercise(
        id="20.3",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_lab,
        hint="Build it once with `mpicc`, and then start it with `srun`.",
    ),
    Exercise(id="20.4", name="long_rods", kind="prose", points=2),
]
