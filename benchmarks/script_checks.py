"""How long a student waits for the verdict on a script, beside bash running a script of nothing."""

import subprocess
from functools import partial
from random import Random
from statistics import median

from benchmarks.advice import milliseconds
from benchmarks.practice_cluster import report
from labkit.exercises.verdict import judge
from tests.course import EXERCISES
from tests.solutions import model_answers

ROUNDS = 9


def main() -> None:
    bare = milliseconds(lambda: subprocess.run(["bash", "-c", ":"], check=True), 10 * ROUNDS)
    report("bash, with nothing to do", bare, "ms")
    medians = []
    for exercise in (each for each in EXERCISES.values() if each.kind == "script"):
        names: dict[str, str] = {}
        exec(model_answers()[exercise.id], names)
        check = partial(judge, exercise, names[exercise.name], Random(0))
        if not (verdict := check()):
            raise SystemExit(f"The model answer did not pass. {verdict}")
        report(f"the check of {exercise.id}", times := milliseconds(check, ROUNDS), "ms")
        medians.append(median(times))
    report("the exercises' medians", medians, "ms")
    report("  as multiples of that bash", [each / median(bare) for each in medians], "")


if __name__ == "__main__":
    main()
