"""An instructor's exercises, whose checks the students get."""

from labkit.exercises import Mistake, OwnExercise


def check_core_hours(answer, inputs):
    cpus, minutes = inputs.randrange(2, 65), inputs.randrange(1, 600)
    usual_slip = (cpus * minutes, "That is core-minutes.")
    answer.expect(answer(cpus, minutes), cpus * minutes / 60, usual_slip, advice="Divide by 60.")


def check_greeting(answer, inputs):
    if "echo hello" not in answer:
        raise Mistake("The script does not say hello.")


EXERCISES = [
    OwnExercise(
        id="03.a",
        name="core_hours",
        kind="function",
        arguments="cpus, minutes",
        points=2,
        question="What does a job cost?",
        check=check_core_hours,
        hint="Each CPU is charged for the whole time.",
    ),
    OwnExercise(
        id="03.b",
        name="greeting",
        kind="script",
        starter="echo goodbye",
        points=1.5,
        question="Make the script say hello.",
        check=check_greeting,
    ),
    OwnExercise(id="03.c", name="opinion", kind="prose", points=3, question="Why queue at all?"),
]
