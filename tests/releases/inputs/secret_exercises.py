"""An instructor's exercise, whose check the students do not get."""

from labkit.exercises import Mistake, OwnExercise


def check_minutes(answer, inputs):
    if answer != 1440:
        raise Mistake("A day has 24 hours of 60 minutes.")


EXERCISES = [
    OwnExercise(
        id="03.d",
        name="minutes_in_a_day",
        kind="literal",
        points=5,
        question="How many minutes is `--time=1-0`?",
        check=check_minutes,
    ),
]
