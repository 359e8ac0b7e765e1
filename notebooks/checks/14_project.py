"""The exercises of lesson 14."""

from pathlib import Path
from random import Random

import ising_reference
from ising_labs import check_study_lab, scan_row, scan_temperatures
from labkit.exercises import Exercise, Mistake, StudentProgram

# The student's program imports this as scan_model.py. Each process notes its calls in a file.
WATCHED_MODEL = f"""{Path(ising_reference.__file__).read_text(encoding="utf-8")}

def simulate(size, sweeps, temperature, seed, _unwatched=simulate):
    import os, time
    with open(f"calls-{{os.getpid()}}", "a") as calls:
        print(temperature, file=calls)
    time.sleep(0.05)  # so that no worker can take every piece before the others ask for one
    return _unwatched(size, sweeps, temperature, seed)
"""


def _scan(
    program: StudentProgram, inputs: Random, ranks: int, count: int, advice: str, show: bool = False
) -> list[int]:
    """Require the sequential program's output. Return how many calls each busy rank made."""
    size, sweeps, seed = inputs.randrange(8, 20, 2), inputs.randrange(9, 30), inputs.getrandbits(32)
    files = {"scan_model.py": WATCHED_MODEL}
    run = program.run(
        "python scan.py", size, sweeps, seed, count, ranks=ranks, files=files, show=show
    )
    rows = [scan_row(size, sweeps, each, seed) for each in scan_temperatures(count)]
    right, lines = ["temperature energy magnetisation", *rows], run.stdout.strip().splitlines()
    if lines.count(right[0]) > 1:
        raise run.mistake("printed the heading more than once. Only rank 0 may print.")
    if lines != right and sorted(lines) == sorted(right):
        raise run.mistake("printed the right rows in another order. Put them back in order.")
    if len(lines) != len(right):
        raise run.mistake(
            f"printed {len(lines)} lines, and `scan_serial.py` {len(right)}. {advice}"
        )
    run.expect("\n".join(right), advice="Keep the arguments of `simulate`, and the format.")
    return [len(text.split()) for name, text in run.files.items() if name.startswith("calls-")]


def check_scan(program: StudentProgram, inputs: Random) -> tuple[float, str]:
    calls = _scan(program, inputs, 3, 6, "Rank 0 must print every row, and nothing else.", True)
    if sum(calls) != 6 or len(calls) < 2:
        return 0.25, (
            f"The output is right, but the work is not shared. For 6 temperatures on 3 ranks, "
            f"`simulate` was called {sum(calls)} times, by {len(calls)} of the ranks."
        )
    for ranks, count, advice in (
        (3, inputs.choice((7, 8, 10)), "What if the ranks do not divide the temperatures evenly?"),
        (4, inputs.choice((2, 3)), "What if there are more ranks than temperatures?"),
        (1, inputs.randrange(3, 6), "What if rank 0 is alone?"),
    ):
        try:
            if sum(_scan(program, inputs, ranks, count, "")) != count:
                raise Mistake("A hidden test did not simulate each temperature exactly once.")
        except Mistake as mistake:
            return 0.5, f"The first test passes. {str(mistake).strip()} {advice}"
    return 1, "The output is the same in every test, and the ranks share the work."


EXERCISES = (
    Exercise(
        id="14.1",
        name="scan.py",
        kind="program",
        points=8,
        check=check_scan,
        hint="Each rank picks its temperatures by its number, and keeps its rows in a list. "
        "Every rank then calls `comm.gather`, or the others wait for ever. Rank 0 gets the lists, "
        "and prints them in order.",
    ),
    Exercise(
        id="14.2",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_study_lab,
        hint="Bash has a loop: `for n in 5 10; do echo $n; done`. Give each `srun` its `--ntasks`. "
        "For the memory, take one rank's peak, times four, and add headroom.",
    ),
    Exercise(
        id="14.3",
        name="report",
        kind="prose",
        points=5,
        hint="Write a short paragraph for each of the five. Take every number from your own logs.",
    ),
)
