"""The exercises of lesson 08."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from itertools import product
from random import Random

from lab_checks import check_array_lab
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.exercises.shell import WORK, Allocation, ScriptRun, Start, run_script
from labkit.model import units
from labkit.schedulers.slurm.sbatch_values import array_size
from script_requirements import (
    read_job,
    require,
    require_arguments,
    require_clean_end,
    require_memory,
    require_minutes,
    require_one_task,
    require_started,
    times,
)

ONE_AFTER_THE_OTHER = """\
#!/bin/bash
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=00:10:00
srun python simulate.py hot
srun python simulate.py cold
"""


def check_steps(text: str, _: Random) -> None:
    job = read_job(text)
    require(
        (job.options.get("nodes"), job.cpus) == ("1", 4),
        "Keep the request as it was: one node, and two tasks with two CPUs each.",
    )
    require_memory(job, 2 * units.GIB)
    require_minutes(job, 10)
    run = run_script(text, ["simulate.py"])
    for step in (start.step for start in run.starts if start.step):
        require(
            len(step.nodes) == 1,
            f"One `srun` started its command {times(len(step.nodes))}. Without `--ntasks=1`, it "
            "starts a copy for each task of the job.",
        )
    for start in run.starts:
        _require_half_of_the_job(start)
    first, second = require_started(run, "python simulate.py hot", copies=2)
    cases = sorted(" ".join(start.arguments) for start in run.starts)
    require(
        cases == ["cold", "hot"],
        f"Your programs' arguments were `{cases[0]}` and `{cases[1]}`, and not `hot` and `cold`.",
    )
    require_clean_end(run)
    require(
        second.began < (first.ended or 0),
        "The second program started only after the first had ended. End each `srun` line with "
        "`&`, and `wait` only after both.",
    )


def _require_half_of_the_job(start: Start) -> None:
    step = start.step
    if not step or step.launcher != "srun":
        raise Mistake("Start each program with `srun`, so that it is a step with its own share.")
    require("overlap" not in step.options, "With `--overlap` both steps may get the same CPUs.")
    require(
        step.cpus == 2,
        f"A step got {step.cpus} of the job's 4 CPUs. Give each srun its two, with "
        "`--cpus-per-task=2`: not every Slurm passes the job's number on to its steps.",
    )
    require(
        step.memory_bytes == units.GIB,  # 0 asks for all of it
        f"A step got {units.format_memory(step.memory_bytes or 2 * units.GIB)} of the job's 2G of "
        "memory. Give each srun its half, with `--mem`.",
    )


def check_array(text: str, _: Random) -> None:
    job = read_job(text, asked="array")
    array = job.request.array or ""
    require(array, "Make it an array, with `--array`.")
    require(
        array_size(array) == 50,
        f"Your array has {array_size(array)} tasks, and there are 50 files. In `1-50`, both ends "
        "are included. A `:` after it sets a step, and a `%` how many run at once.",
    )
    require(re.search("%0*[1-5]$", array), "Let only five run at once: put `%5` after the indices.")
    require(job.cpus == 1, "The request is for each array task, so ask for one CPU.")
    require_one_task(job, cpus=1)
    require_memory(job, 500 * units.MIB)
    require_minutes(job, 10)
    log = job.options.get("output", "slurm-%A_%a.out")  # that default is right too
    require(
        re.search("%[0-9]*A", log) and re.search("%[0-9]*a", log),
        "The log's name needs both `%A`, the array's id, and `%a`, the index.",
    )
    files = {f"data_{number}.csv": "" for number in range(1, 51)}
    run = run_script(text, ["analyse.py"], files=files)
    if run.starts:
        require_clean_end(run)
    given = Counter(map(_file_of, require_started(run, "python analyse.py FILE", copies=50)))
    for name, count in given.most_common():
        require(
            count == 1,
            f"{count} tasks were given `{name}`. Put `${{SLURM_ARRAY_TASK_ID}}` in its name, "
            "and not inside single quotes.",
        )
        require(
            name in files,
            f"One task was given `{name}`, but the files are `data_1.csv` to `data_50.csv`.",
        )


def _file_of(start: Start) -> str:
    """The file that one task of the array was given, as seen from the work folder."""
    require(
        len(start.arguments) == 1,
        f"One task's program got {len(start.arguments)} arguments. It needs one, its file's name.",
    )
    return posixpath.relpath(posixpath.join(start.folder, start.arguments[0]), WORK)


def check_repeats(answer: StudentFunction, inputs: Random) -> None:
    rarer = ("OUT_OF_MEMORY", "NODE_FAIL", "CANCELLED", "PREEMPTED")
    for array, indices, ends in (
        (812, range(3, 16), {4: "FAILED", 11: "TIMEOUT", 12: "FAILED", 14: "CANCELLED by 1000"}),
        (812, range(1, 4), {}),
        (7, range(3), {0: "FAILED"}),
        (1100234, range(98, 102), dict(zip(range(98, 102), rarer, strict=True))),
        (inputs.randrange(100, 999), range(10, 40), {inputs.randrange(11, 39): "FAILED"}),
    ):
        got = answer([f"{array}_{index}|{ends.get(index, 'COMPLETED')}" for index in indices])
        bad = list(ends)
        if _indices_in(got) == bad:
            continue
        failed = [index for index in bad if ends[index] == "FAILED"]
        answer.expect(
            got,
            _listed(bad),
            (_listed(failed), "A task can also end as `TIMEOUT`, `CANCELLED` and more."),
            (_listed(n - indices[0] for n in bad), "Take the index from the id, after the `_`."),
            (_listed(n % 10 for n in bad), "An index can have more than one digit."),
            (_listed(n for n in indices if n not in bad), "Those are the tasks that went well."),
            (_listed(f"{array}_{n}" for n in bad), "Keep only the index, after the `_`."),
            (", ".join(map(str, bad)), "`--array` takes no spaces."),
            (bad, 'Return one text. `",".join(texts)` makes it.'),
            (list(map(str, bad)), 'Return one text. `",".join(texts)` makes it.'),
            advice="List every index whose state is not `COMPLETED`.",
        )


def _listed(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def _indices_in(text: object) -> list[int] | None:
    """Read a text such as `7,10-12`, which `--array` takes in any order. None if it is not one."""
    parts = [re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part) for part in str(text).split(",")]
    if not isinstance(text, str) or not all(parts):
        return None
    return sorted(n for p in parts if p for n in range(int(p[1]), int(p[2] or p[1]) + 1))


def check_pairs(answer: StudentFunction, inputs: Random) -> None:
    # Where the lengths have a common factor, `%` alone cannot reach every pair.
    for size_count, seed_count in ((2, 4), (6, 3), (3, 3), (2, 3), (1, 2), (2, 1)):
        sizes = sorted(inputs.sample(range(1000, 9000, 100), size_count))
        seeds = sorted(inputs.sample(range(20, 100), seed_count))
        pairs = [list(pair) for pair in product(sizes, seeds)]
        given: list[object] = []
        for index in range(len(pairs)):
            pair = answer(index, sizes, seeds)
            if pair not in pairs:
                raise answer.mistake(
                    f"gave `{pair!r:.60}`. Return a value from `sizes`, then one from `seeds`."
                )
            if pair in given:
                raise answer.mistake(
                    f"gave the same pair as index {given.index(pair)}, so another pair is never "
                    "run. Use `//` for one list and `%` for the other, with the same length."
                )
            given.append(pair)
        if answer(1, sizes, seeds) != given[1]:
            raise answer.mistake(
                "gave another pair the second time. Each task is a program of its own, so the "
                "pair must depend on the arguments alone."
            )


NO_SIGNAL = """\
#!/bin/bash
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=04:00:00
python train.py
"""


def check_signal(text: str, _: Random) -> None:
    job = read_job(text)
    require_one_task(job, cpus=1)
    require_memory(job, 2 * units.GIB)
    require_minutes(job, 240)
    require("signal" in job.options, "Ask for the signal, with `#SBATCH --signal`.")
    run = run_script(text, ["train.py"], accident="out of time")
    [start] = require_started(run, "python train.py")
    require_arguments(run, start, [])
    if start.warned is None:
        raise Mistake(f"`train.py` never got `USR1`. {_why_not_warned(job, run)}")
    early = round(4 * units.HOUR - start.warned)
    require(
        early == 300,
        f"`train.py` got the signal {early} seconds before the limit. After the `@` come seconds, "
        "and five minutes are 300.",
    )
    require(
        start.ended is not None,
        "`train.py` got the signal, but the script ended while it was saving, and then Slurm "
        "kills it. A signal also ends a `wait`, so the script must wait again.",
    )
    require_clean_end(run_script(text, ["train.py"]))


def _why_not_warned(job: Allocation, run: ScriptRun) -> str:
    flags, _, rest = job.options["signal"].upper().rpartition(":")
    if (name := rest.partition("@")[0]) not in ("USR1", "SIGUSR1", "10"):
        return f"Your directive asks for `{name}`, and the program listens for no other signal."
    if "B" in flags:
        return (
            "With `B:` Slurm signals only the script's bash, and yours did not pass it on. The "
            "simple way is to leave out `B:`, and to start the program with `srun`."
        )
    if not run.starts[0].step:
        return "Slurm signals only steps, and it was not in one. Start the program with `srun`."
    return "The script had ended by then. After a command that ends in `&`, a script must `wait`."


EXERCISES = (
    Exercise(
        id="08.1",
        name="steps_script",
        kind="script",
        points=3,
        check=check_steps,
        hint="Each `srun` needs the four flags of `side_by_side.sh`, with other numbers, and a "
        "`&`. Then one more line.",
        starter=ONE_AFTER_THE_OTHER,
    ),
    Exercise(
        id="08.2",
        name="array_script",
        kind="script",
        points=3,
        check=check_array,
        hint="Start from `parts.sh`. Let the indices be the files' numbers. Braces show where a "
        "variable's name ends: `data_${SLURM_ARRAY_TASK_ID}.csv`.",
    ),
    Exercise(
        id="08.3",
        name="indices_to_repeat",
        kind="function",
        points=2,
        check=check_repeats,
        hint='`line.split("|")` gives the id and the state. Split the id again at `"_"`, and join '
        'the indices with `",".join`.',
    ),
    Exercise(
        id="08.4",
        name="pair_for",
        kind="function",
        points=2,
        check=check_pairs,
        hint="Think of a table with a row for each size and a column for each seed. The row is "
        "`index // len(seeds)`. What is the column?",
    ),
    Exercise(
        id="08.5",
        name="signal_script",
        kind="script",
        points=2,
        check=check_signal,
        hint="`warned.sh` has two things that this script lacks: a directive, and a word before "
        "`python`.",
        starter=NO_SIGNAL,
    ),
    Exercise(
        id="08.6",
        name="two_thousand_files",
        kind="prose",
        points=2,
        hint="How long does that job wait? What do its CPUs do near the end? What if one file "
        "fails, or the time runs out?",
    ),
    Exercise(
        id="08.7",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_array_lab,
        hint="Take 1 from the index, and multiply by 100000. Bash allows no commas in a number.",
    ),
)
