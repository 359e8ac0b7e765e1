"""The exercises of lesson 07."""

import math
from random import Random

import numpy

from lab_checks import check_memory_lab
from labkit import parse_script
from labkit.exercises import Exercise, StudentFunction
from labkit.exercises.shell import run_script
from labkit.model import units
from numpy_harnesses import with_a_watched_draw
from script_requirements import (
    read_job,
    require,
    require_minutes,
    require_one_task,
    require_ran,
)


def check_array_size(answer: StudentFunction, inputs: Random) -> None:
    drawn = (inputs.randrange(1001, 9000, 2), inputs.randrange(1001, 9000, 2), 2)
    for rows, columns, each in ((3001, 2003, 4), (1000, 3, 8), (100_003, 70_001, 1), drawn):
        size = rows * columns * each
        answer.expect(
            answer(rows, columns, each),
            size / units.MIB,
            (size, "That is bytes. A MiB is 1024 × 1024 bytes."),
            (size / 10**6, "That is MB. Slurm counts in MiB, of 1024 × 1024 bytes."),
            (size / units.KIB, "That is KiB. Divide by 1024 once more."),
            (size // units.MIB, "That has lost its fraction. `/` keeps it, and `//` does not."),
            (rows * columns * 8 / units.MIB, "Not every number takes 8 bytes. Use `bytes_each`."),
        )


def check_request(answer: StudentFunction, inputs: Random) -> None:
    # For most multiples of 5, floats put some right formulas just above the whole number. For 500
    # they are exact.
    for peak in (401, 402, 403, 404, 500, 7, 64_001, inputs.randrange(1000, 9000, 5) + 1):
        wanted = math.ceil(peak * 1.2)
        answer.expect(
            answer(peak),
            f"{wanted}M",
            (wanted, 'Return text with the unit, such as `"480M"`.'),
            (str(wanted), "Add the unit, `M`, so that nobody has to guess."),
            (f"{wanted - 1}M", "That is less than 20% more. Round up, with `math.ceil`."),
            (f"{wanted + 1}M", "That is one MiB more than rounding up gives."),
            (f"{wanted}.0M", "Slurm refuses the `.0`. `math.ceil` gives a whole number."),
            (f"{peak}M", "That leaves no headroom. Multiply by 1.2."),
            (f"{peak * 1.2}M", "Slurm refuses a fraction. Round up to a whole number."),
        )


BROKEN_SCRIPT = """\
#!/bin/bash
#SBATCH --cpus-per-task=4
#SBATCH --time=00:10:00
#SBATCH --mem=2.5G
#SBATCH --mem-per-cpu=2G
python analyse.py
"""


def check_memory_script(text: str, _: Random) -> tuple[float, str]:
    job = read_job(text)
    require_one_task(job, cpus=4)
    require(job.memory_bytes, "Keep one request for memory, with a size above 0.")
    require(
        job.memory_bytes == 2560 * units.MIB,
        f"The job would get {units.format_memory(job.memory_bytes)} in all. Ask for exactly 2.5 "
        "GiB, which already includes the headroom. A GiB is 1024 MiB.",
    )
    require_minutes(job, 10)
    kinds = [option.value for option in parse_script(text).directives if option.name == "mail-type"]
    mail = set(",".join(kinds).upper().split(","))
    require(
        "NONE" not in mail and ("ALL" in mail or {"END", "FAIL"} <= mail),
        "Ask for mail both when the job ends and when it fails: `--mail-type=END,FAIL`.",
    )
    require("@" in job.options.get("mail-user", ""), "Give an address, with `--mail-user`.")
    require_ran(run_script(text, ["analyse.py"]), "python analyse.py")
    remark = " But from Slurm 25.05 on only the last `--mail-type` counts, so use one directive."
    return 1, f"Well done.{remark if len(kinds) > 1 else ''}"


def _hits_drawn(sizes: list[int], seed: int, samples: int) -> int:
    """Count the hits among the first darts drawn. Beside the student's code, it could be faked."""
    generator = numpy.random.default_rng(seed)
    x, y = numpy.hstack([generator.random((2, size)) for size in sizes])[:, :samples]
    return int(numpy.sum(x * x + y * y < 1))


def check_chunks(answer: StudentFunction, inputs: Random) -> None:
    fixed = ((537, 100), (400, 100), (37, 100), (100, 100), (101, 100), (599, 100), (3, 1))
    cases = [(*case, seed) for seed, case in enumerate((*fixed, (2500, 1000)))]
    for samples, chunk, seed in (*cases, (537, 100, inputs.randrange(10**6))):
        got, sizes = answer(samples, chunk, seed, shown_as=f"draw, {samples}, {chunk}")
        if max(sizes, default=0) > chunk:
            raise answer.mistake(f"drew {max(sizes)} points at once, which is more than a chunk.")
        if sum(sizes) < samples:
            raise answer.mistake(f"drew only {sum(sizes)} points in all.")
        if len(sizes) > 10 * math.ceil(samples / chunk):
            raise answer.mistake(f"drew {len(sizes)} pieces, which is slow. Draw whole chunks.")
        advice = "Add up the hits of all chunks, and return the sum."
        if sum(sizes) > samples:  # that is no mistake, if the extra ones are not counted
            advice = f"It drew {sum(sizes)} points in all. The last chunk is only what is left."
        answer.expect(got, _hits_drawn(sizes, seed, samples), advice=advice)


def check_batch(answer: StudentFunction, inputs: Random) -> None:
    usual = ((16, 3000, 70), (80, 5300, 33), (24, 1000, 7))
    edges = ((8, 2192, 100), (8, 2193, 100), (8, 8100, 150))  # just fits, just does not, none fits
    for gpu, model, each in (*usual, *edges, (40, inputs.randrange(500, 6000, 50), 50)):
        free = gpu * 1024 - model
        answer.expect(
            answer(gpu, model, each),
            free // each,
            (free // each + 1, "That is one too many, and the job fails. Round down."),
            (free // each - 1, "One more example fits."),
            (free / each, "A batch holds whole examples. Round down, with `//`."),
            (gpu * 1024 // each, "The model is in the GPU's memory too. Subtract it first."),
            ((gpu * 1000 - model) // each, "A GiB is 1024 MiB."),
            ((gpu - model) // each, "The GPU's size is in GiB, and the others in MiB."),
        )


EXERCISES = (
    Exercise(
        id="07.1",
        name="array_mib",
        kind="function",
        points=1,
        check=check_array_size,
        hint="Multiply the three numbers to get bytes. A MiB is `2**20` bytes.",
    ),
    Exercise(
        id="07.2",
        name="memory_request",
        kind="function",
        points=2,
        check=check_request,
        hint='`math.ceil` rounds up, and `f"{number}M"` adds the unit.',
    ),
    Exercise(
        id="07.3",
        name="memory_script",
        kind="script",
        points=3,
        check=check_memory_script,
        hint="Keep one memory directive, and write 2.5 GiB as a whole number of MiB. Mail needs "
        "two more directives.",
        starter=BROKEN_SCRIPT,
    ),
    Exercise(
        id="07.4",
        name="hits_in_chunks",
        kind="function",
        points=3,
        check=check_chunks,
        hint="`for done in range(0, samples, chunk):` visits each chunk. Its size is "
        "`min(chunk, samples - done)`.",
        harness=with_a_watched_draw,
    ),
    Exercise(
        id="07.5",
        name="largest_batch",
        kind="function",
        points=1,
        check=check_batch,
        hint="Put everything in MiB. What is left after the model is divided among the examples.",
    ),
    Exercise(
        id="07.6",
        name="ask_for_everything",
        kind="prose",
        points=2,
        hint="Think of the job that waited in this lesson, and of the node's other CPUs.",
    ),
    Exercise(
        id="07.7",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_memory_lab,
        hint="The table has `15_000 + lab.seed % 20_000` rows of 1000 doubles. Python needs more.",
    ),
)
