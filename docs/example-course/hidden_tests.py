"""A further test of heat.c. Students get its question, and not this file."""

from checks.rod import BUILD, temperatures

from labkit.exercises import Mistake, OwnExercise

CASES = [(7, 30, 3), (4, 9, 4), (101, 300, 4)]  # cells, steps and ranks


def check_hard_rods(program, inputs):
    program.build(BUILD)
    passed = 0
    for cells, steps, ranks in CASES:
        try:
            run = program.run("./heat", cells, steps, 500, ranks=ranks, seconds=10)
            run.expect(temperatures(cells, steps, 500))
            passed += 1
        except Mistake:
            pass
    return passed / len(CASES), f"It passed {passed} of {len(CASES)} hidden tests."


EXERCISES = [
    OwnExercise(
        id="20.a",
        name="heat.c",
        kind="program",
        points=3,
        question="`heat.c` will also be tried on other rods, with up to four ranks.",
        check=check_hard_rods,
    ),
]
