"""Translate a Job into PBS's terms, for the templates in slurm_templates/pbs/."""

import re
import unicodedata
from typing import Any

from labkit.errors import InvalidJob
from labkit.model import units
from labkit.model.array_indices import index_ranges
from labkit.model.job import Job
from labkit.model.site import Site
from labkit.schedulers.pbs import pbs_values

MOST_LISTED_INDICES = 10_000


def values_for(job: Job, site: Site) -> dict[str, Any]:
    """The values that only PBS's templates use, such as the `select` of the job's chunks."""
    if job.tasks % job.nodes:
        raise InvalidJob(
            {"tasks": f"On PBS each node gets the same number: {job.nodes}, or a multiple."}
        )
    ranks = job.tasks // job.nodes
    cpus, per_cpu = ranks * job.cpus_per_task, job.memory_per_cpu or site.memory_per_cpu
    memory = units.parse_memory(job.memory or "0") or cpus * units.parse_memory(per_cpu or "0")
    chunk = {
        "ncpus": cpus,
        "mpiprocs": job.tasks > 1 and ranks,
        "ompthreads": job.tasks > 1 and job.cpus_per_task,
        "mem": memory and pbs_values.format_size(memory),
        "ngpus": job.gpus or min(job.shards, 1),
        site.scratch.resource: job.scratch
        and pbs_values.format_size(units.parse_memory(job.scratch)),
    }
    plain_name = unicodedata.normalize("NFKD", job.name).encode("ascii", "ignore").decode()
    return {
        "name": re.sub(r"[^\w.+-]", "_", plain_name).strip("_") or "job",
        "select": ":".join([str(job.nodes), *(f"{k}={v}" for k, v in chunk.items() if k and v)]),
        "walltime": pbs_values.format_duration(units.parse_time(job.time) or 0),
        "mail_points": "".join({"begin": "b", "end": "e", "fail": "a"}[w] for w in site.mail_when),
        **(_array_values(job.array) if job.array else {}),
    }


def _array_values(array: str) -> dict[str, Any]:
    """PBS takes only one range of two or more, so other indices become a list and a range in it."""
    ranges, at_once = index_ranges(array), array.partition("%")[2]
    if len(ranges) == 1 and len(ranges[0][:2]) > 1:
        return {"array_range": array, "indices": []}
    if sum(len(each[: MOST_LISTED_INDICES + 1]) for each in ranges) > MOST_LISTED_INDICES:
        raise InvalidJob({"array": "On PBS, write one range, or list up to 10,000 indices."})
    indices = sorted({index for each in ranges for index in each})
    places = f"0-{len(indices) - 1}{f'%{at_once}' if at_once else ''}"
    return {"array_range": places if len(indices) > 1 else None, "indices": indices}


def pbs_directive(flag: str, value: object, comment: str) -> str:
    """One #PBS line. Its comment goes above it, because qsub refuses one after a directive."""
    text = str(value)
    return f"# {comment}\n#PBS -{flag} " + (f'"{text}"' if re.search("[ ']", text) else text)
