"""What several labs ask of a job's record: its shape, and a count that fits the student's seed."""

import re
from random import Random

from labkit.exercises import Mistake
from labkit.model.lab_record import JobRecord, LabRecord
from labkit.model.units import MIB, MINUTE, describe_memory, format_time
from labkit.montecarlo import count_hits
from labkit.text import counted

NUMBER = r"([0-9][0-9,]{0,20})"  # a pattern for a whole number, which may have commas in it


def require_shape(
    job: JobRecord, *, cpus: int, mib: int | None, minutes: int, nodes: int = 1
) -> None:
    """Require what a job asked for. `cpus` are for the whole job, and `mib` for each node."""
    had = f"Accounting says that job {job.id} had"
    if job.nodes != nodes:
        raise Mistake(f"{had} {counted(job.nodes, 'node')}. The lab asks for {nodes}.")
    if job.cpus != cpus:
        raise Mistake(f"{had} {counted(job.cpus, 'CPU')} in all. The lab asks for {cpus}.")
    if mib and job.memory_bytes != nodes * mib * MIB:
        has, where = describe_memory(job.memory_bytes // nodes), " on each node" * (nodes > 1)
        raise Mistake(f"{had} {has} of memory{where}. The lab asks for {mib} MiB.")
    if not 0 < job.time_limit_seconds <= minutes * MINUTE:
        limit = format_time(job.time_limit_seconds) if job.time_limit_seconds else "none"
        raise Mistake(f"{had} this time limit: {limit}. The lab allows {minutes} minutes at most.")


def tasks_of_steps(job: JobRecord) -> list[int]:
    """How many tasks each `srun` of a job started. One that failed is left out."""
    return [step.tasks for step in job.steps if step.name.isdigit() and step.state == "COMPLETED"]


def log_of(record: LabRecord, ending: str = "") -> str:
    """The log of the job, or with an ending such as `_3` that of one task of its array."""
    name = f"-{record.job_id}{ending}.out"
    for file, text in record.results.items():
        if file.endswith(name):
            return text
    raise Mistake(
        f"The work folder has no log whose name ends in `{name}`. Submit the job from that folder, "
        f"with `--output=lab-{'%A_%a' if ending else '%j'}.out`."
    )


def line_in(text: str, pattern: str, program: str) -> tuple[str, ...]:
    """The groups of the one line that a program prints."""
    found = list(re.finditer(pattern, text))
    if not found:
        raise Mistake(f"The job's output has no result of `{program}`. Read it in the card above.")
    if len(found) > 1:
        raise Mistake(f"The job's output has {len(found)} results of `{program}`. Run it once.")
    return found[0].groups()


def number(text: str) -> int:
    """Read what `NUMBER` matched."""
    return int(text.replace(",", ""))


def stream_hits(record: LabRecord, samples: int, start: int = 0) -> int:
    """The hits in a piece of the student's stream."""
    return count_hits(samples, record.seed, start, backend="numpy")


def plain_hits(record: LabRecord, samples: int) -> int:
    """The hits that a loop over Python's own generator counts with the student's seed."""
    draw = Random(record.seed).random
    darts = ((draw(), draw()) for _ in range(samples))
    return sum(x * x + y * y < 1 for x, y in darts)


def require_samples(counted_by_the_job: str, samples: int) -> None:
    if number(counted_by_the_job) != samples:
        raise Mistake(f"The job drew {counted_by_the_job} samples. The lab asks for {samples:,}.")


def require_result(record: LabRecord, found: object, right: object, what: str) -> None:
    """Require a result that depends on the seed. The message never gives the right one away."""
    if found != right:
        raise Mistake(f"{what} is not what your seed gives. Your seed is `{record.seed}`.")
