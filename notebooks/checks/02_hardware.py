"""The exercises of lesson 02."""

import re
from random import Random

from lab_checks import check_srun_lab
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_command
from labkit.model import units
from script_requirements import (
    require,
    require_memory,
    require_minutes,
    require_nothing_unasked,
    require_one_task,
    times,
)


def check_cores(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.choice([2, 4]), inputs.randrange(6, 65, 2), 2)
    for sockets, each, threads in ((4, 12, 2), (2, 7, 4), (1, 6, 2), (2, 64, 1), (1, 1, 1), drawn):
        cores, cpus = sockets * each, sockets * each * threads
        answer.expect(
            answer(sockets, each, threads),
            [cores, cpus],
            ([cpus, cores], "Return the cores first, then the CPUs."),
            ([each, each * threads], "Each socket has that many cores."),
            ([each, cpus], "Each socket has that many cores."),
            ([cpus, cpus], "A hardware thread is a CPU, but it is not another core."),
            ([cores, cores], "Linux counts each hardware thread as a CPU."),
            advice="Return two numbers: the cores, and the CPUs.",
        )


def check_srun(text: str, _: Random) -> None:
    run = run_command(text)
    require(
        any(words[0] == "srun" for words in run.commands),
        f"Your command did not run `srun`.{run.last_errors()}",
    )
    require(
        "No command given" not in run.errors,
        "srun was given no program. Write it all on one line, which ends with `bash`.",
    )
    require(run.steps, f"srun started nothing.{run.last_errors()}")
    require(len(run.steps) == 1, f"srun ran {times(len(run.steps))}. Write one command.")
    program, *after = run.steps[0].command
    require(program.rpartition("/")[2] == "bash", f"srun would start `{program}`, and not `bash`.")
    require(
        all(re.fullmatch("-[il]+|--login|--norc|--noprofile", word) for word in after),
        "Words after `bash` go to bash. Put srun's flags before it.",
    )
    job = run.steps[0].job
    assert job
    require(
        "pty" in job.options, "Without `--pty` the shell gets no terminal, and shows no prompt."
    )
    require_nothing_unasked(job)
    require(job.request.partition == "gpu", "Name the partition: `--partition=gpu`.")
    require(job.gpus, "A GPU partition gives you no GPU by itself. Add `--gres=gpu:1`.")
    require(job.gpus == 1, f"You ask for {job.gpus} GPUs, and the task says one.")
    require_one_task(job, cpus=2)
    require_memory(job, units.GIB)
    require_minutes(job, 30)


def check_idle_cpus(answer: StudentFunction, inputs: Random) -> None:
    for nodes in (
        {"cpu1": (3, 5, 1), "cpu2": (1, 7, 0), "cpu3": (2, 4, 6)},
        {"cpu1": (3, 1, 0)},
        {"n9": (0, 128, 0), "n10": (112, 16, 0), "n11": (112, 16, 0), "gpu-a100-07": (9, 0, 23)},
        {"login": (0, 2, 2), "full": (64, 0, 0)},
        {"cpu1": (4, 0, 0), "cpu2": (0, 0, 4)},
        {f"cpu{n}": inputs.sample(range(1, 40), 3) for n in range(1, 5)},
    ):
        lines = [f"{name} {a}/{i}/{o}/{a + i + o}" for name, (a, i, o) in nodes.items()]
        allocated, idle, other = zip(*nodes.values(), strict=True)
        answer.expect(
            answer(lines),
            sum(idle),
            (sum(allocated), "That is the sum of the first numbers. Idle is the second."),
            (sum(idle + other), "The third number counts CPUs that are out of service, not idle."),
            (sum(allocated + idle + other), "That is the total of all CPUs. Idle is the second."),
            (idle[0], "That is the first node alone. Return only after the last line."),
            (idle[-1], "That is the last node alone. Add the nodes up with `+=`."),
            (str(sum(idle)), "That is text. Turn it into a number with `int`."),
            advice="Each line has a name, and then allocated/idle/other/total.",
        )


EXERCISES = (
    Exercise(
        id="02.1",
        name="cores_and_cpus",
        kind="function",
        points=2,
        check=check_cores,
        hint="Sockets hold cores, and cores hold threads. Return both numbers: `return a, b`.",
    ),
    Exercise(
        id="02.2",
        name="srun_command",
        kind="script",
        points=3,
        check=check_srun,
        hint="Five flags ask for resources. Then comes `--pty`, and last of all `bash`.",
    ),
    Exercise(
        id="02.3",
        name="idle_cpus",
        kind="function",
        points=2,
        check=check_idle_cpus,
        hint='`"n1 3/5/0/8".split("/")` is a list of four texts. `int` turns one into a number.',
    ),
    Exercise(
        id="02.4",
        name="sixty_four_workers",
        kind="prose",
        points=2,
        hint="Does `lscpu` describe the job or the node? How many CPUs do the workers share?",
    ),
    Exercise(
        id="02.5",
        name="lab_script",
        kind="lab",
        points=4,
        check=check_srun_lab,
        hint="All of srun's flags come before `bash lab02.sh`. Section 2 has a table of them.",
    ),
)
