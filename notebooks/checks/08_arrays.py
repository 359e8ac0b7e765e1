"""The exercises of lesson 08."""

import re
from collections.abc import Iterable
from itertools import product
from random import Random

from lab_checks import check_array_lab
from labkit.bash import Command, read_shell
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.model import units
from labkit.model.script import Script
from script_requirements import (
    read_script,
    require,
    require_memory,
    require_minutes,
    require_one_task,
    words_of,
)

_PYTHON = re.compile(r"(.*/)?python[0-9.]*")


def _runs_of(program: str, commands: list[Command]) -> list[tuple[Command, list[str], list[str]]]:
    """Each command with `python PROGRAM`, its words before those two, and the words after them."""
    runs = []
    for command in commands:
        words = [command.program, *command.arguments]
        names = [word.strip("'\"").rpartition("/")[2] for word in words]
        if program in names and not command.only_prints:
            place = names.index(program)
            if pythons := [n for n in range(place) if _PYTHON.fullmatch(words[n])]:
                runs.append((command, words[: pythons[-1]], words[place + 1 :]))
    return runs


def _filled_in(text: str, commands: list[Command], **from_slurm: str) -> list[str]:
    """The words that bash makes of a text, with Slurm's variables and the script's own."""
    values = dict(from_slurm)

    def value_of(found: re.Match[str]) -> str:
        return found[0] if found[1] else values.get(found[2] or found[3], "")

    def fill(text: str) -> list[str]:
        return words_of(re.sub(r"('[^']*')|\$(\w+)|\$\{(\w+)\}", value_of, text))

    for command in commands:
        if found := re.fullmatch(r"(?:export )?(\w+)=(.*)", command.text):
            values[found[1]] = " ".join(fill(found[2]))
    return fill(text)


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


def _step_of(flags: list[str]) -> Script:
    """srun asks for resources with the same flags as sbatch, and has a few of its own."""
    shared = [flag for flag in flags if flag not in ("--exact", "--label", "-l", "--unbuffered")]
    require("--overlap" not in shared, "With `--overlap` both steps may get the same CPUs.")
    return read_script(f"#!/bin/bash\n#SBATCH {' '.join(shared)}\n", "srun")


def _require_half_of_the_job(step: Script, job: Script) -> None:
    request = step.request
    require(request.tasks == 1, "Without `--ntasks=1`, srun starts a copy for each task.")
    # Since Slurm 22.05 this flag implies --exact, so that one is not required.
    require(request.cpus_per_task == 2, "Give each srun its two CPUs: `--cpus-per-task=2`.")
    if step.options.keys() & {"mem", "mem-per-cpu"}:
        if request.memory_bytes or request.memory_per_cpu_bytes:  # 0 shares the job's
            require_memory(request, units.GIB, cpus_on_a_node=2)
    else:
        require(
            job.request.memory_per_cpu_bytes,
            "The first step would take all of the job's memory, and the second would wait for it. "
            "Give each srun its half, with `--mem`.",
        )


def check_steps(text: str, _: Random) -> None:
    script, commands = read_script(text), read_shell(text).commands
    request = script.request
    require((request.tasks, request.cpus_per_task) == (2, 2), "Keep two tasks with two CPUs each.")
    require_memory(request, 2 * units.GIB, cpus_on_a_node=4)
    runs = _runs_of("simulate.py", commands)
    cases = [word for _, _, after in runs for word in _filled_in(" ".join(after[:1]), commands)]
    # A loop over the two words is as good as two lines.
    loops = [sorted(command.words[3:]) for command in commands if command.program == "for"]
    in_a_loop = loops == [["cold", "hot"]] and len(runs) == 1 and "$" in "".join(runs[0][2][:1])
    require(
        in_a_loop or sorted(cases) == ["cold", "hot"],
        "Keep both programs: `python simulate.py hot` and `python simulate.py cold`.",
    )
    require(runs[0][0].in_background, "The second step waits for the first. End each with `&`.")
    for _command, before, _after in runs:
        require(before[:1] == ["srun"], "Start each program with `srun`, so that it is a step.")
        flags = _filled_in(" ".join(before[1:]), commands, SLURM_CPUS_PER_TASK="2")
        _require_half_of_the_job(_step_of(flags), script)
    places = [n for n, command in enumerate(commands) if command.program == "wait"]
    steps = [commands.index(command) for command, _, _ in runs]
    require(
        not any(steps[0] < place < steps[-1] for place in places),
        "A `wait` between the steps makes them take turns. Wait only after both have started.",
    )
    require(
        any(place > steps[-1] for place in places),
        "The script would end, and Slurm would kill its steps. Add a last line: `wait`.",
    )


def _indices(array: str) -> list[int]:
    ranges = re.findall(r"([0-9]+)(?:-([0-9]+)(?::([0-9]+))?)?", array.partition("%")[0])
    every = (range(int(a), int(b or a) + 1, int(step or 1) or 1)[:100] for a, b, step in ranges)
    return sorted({index for each in every for index in each})


def check_array(text: str, _: Random) -> None:
    script = read_script(text)
    request, array = script.request, script.request.array or ""
    require(array, "Make it an array, with `--array`.")
    require(len(_indices(array)) == 50, "There are 50 files. In `1-50`, both ends are included.")
    require(array.endswith("%5"), "Let only five run at once: put `%5` after the indices.")
    require_one_task(request)
    require(request.cpus_per_task == 1, "The request is for each array task, so ask for one CPU.")
    require_memory(request, 500 * units.MIB, cpus_on_a_node=1)
    require_minutes(request, 10)
    log = script.options.get("output", "slurm-%A_%a.out")  # that default is right too
    require("$" not in log, "Slurm fills in no variables in a directive. Write `%A` and `%a`.")
    require(
        re.search("%[0-9]*A", log) and re.search("%[0-9]*a", log),
        "The log's name needs both `%A`, the array's id, and `%a`, the index.",
    )
    files = {_file_of(index, text) for index in _indices(array)}
    require(
        len(files) > 1,
        "Every task would get the same file. Put `${SLURM_ARRAY_TASK_ID}` in its name, and not "
        "inside single quotes.",
    )
    if strays := files - {f"data_{number}.csv" for number in range(1, 51)}:
        raise Mistake(f"One task would read `{min(strays)}`. The files are numbered from 1 to 50.")


def _file_of(index: int, text: str) -> str:
    """The file that one task of the array would be given."""
    plus = r"\$\(\( *\$?\{?SLURM_ARRAY_TASK_ID\}? *\+ *([0-9]) *\)\)"
    commands = read_shell(re.sub(plus, lambda found: str(index + int(found[1])), text)).commands
    runs = _runs_of("analyse.py", commands)
    require(len(runs) == 1, "Run `python analyse.py FILE` once. Slurm repeats the whole script.")
    words = _filled_in(" ".join(runs[0][2]), commands, SLURM_ARRAY_TASK_ID=str(index))
    return "".join(words[:1]).removeprefix("./")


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
    script = read_script(text)
    require_one_task(script.request)
    require_minutes(script.request, 240)
    require("signal" in script.options, "Ask for the signal, with `#SBATCH --signal`.")
    where, _colon, signal = script.options["signal"].upper().rpartition(":")
    name, _at, seconds = signal.partition("@")
    require(name in ("USR1", "SIGUSR1", "10"), "The program listens for `USR1`, and no other.")
    require(seconds == "300", "After the `@` come seconds, and five minutes are 300.")
    runs = _runs_of("train.py", read_shell(text).commands)
    require(len(runs) == 1, "Keep the program, once: `python train.py`.")
    command, before, _after = runs[0]
    require(not command.in_background, "There is only one program here, so leave out the `&`.")
    if "B" in where:  # only the script gets it, and after `exec` the program is the script
        require(
            "exec" in command.words and not before,
            "With `B:` only bash gets the signal, and it dies of it. Leave out `B:`.",
        )
    else:
        require(
            before[:1] == ["srun"],
            "Slurm sends the signal only to steps. Start the program with `srun`.",
        )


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
