"""Turn a Job into the text of a batch script, with the templates in slurm_templates/."""

import functools
import re
import shlex
import unicodedata
from typing import Any

import jinja2

from labkit.bash import as_one_program, has_launcher, lines_of
from labkit.errors import BadInput, InvalidJob
from labkit.files.folders import course_folder
from labkit.model import units
from labkit.model.job import Job
from labkit.model.site import Site
from labkit.schedulers.interface import scheduler_named
from labkit.schedulers.pbs import pbs_values as pbs

_COMMENT_COLUMN = 30
MOST_LISTED_INDICES = 10_000


def render(job: Job, site: Site, launch: bool = True) -> str:
    """Without `launch`, the command runs once, however many tasks the job has room for."""
    try:
        after = [scheduler_named(site.scheduler).check_id(job_id) for job_id in job.after]
    except BadInput as error:
        raise InvalidJob({"after": str(error)}) from None
    values = {
        "job": job,
        "site": site,
        "partition": site.partition_for(job),
        "memory_per_cpu": None if job.memory else job.memory_per_cpu or site.memory_per_cpu,
        "mail": job.mail or site.mail,
        "after": after,
        "needs_launcher": launch and job.tasks > 1 and not has_launcher(job.command),
    }
    name = f"{job.template or job.kind}.sh.j2"
    if site.scheduler == "pbs":
        name, values = f"pbs/{name}", values | _for_pbs(job, site)
    try:
        return _templates(site.templates).get_template(name).render(values)
    except jinja2.TemplateError as error:
        if job.template and getattr(error, "templates", None) == [name]:
            advice = f"It needs Slurm. Leave it out, or add {name} to the site's templates."
            raise InvalidJob({"template": advice}) from None
        where = getattr(error, "filename", None) or name
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise BadInput(f"Fix the site's template {where}{line}: {error}") from None


def directive(option: str, value: object, comment: str) -> str:
    """One #SBATCH line. sbatch expands nothing, so double quotes are all that a value needs."""
    text = str(value)
    if not re.fullmatch(r"[\w%@:,.+/-]+", text):
        text = f'"{text}"'
    return f"{f'#SBATCH --{option}={text}':{_COMMENT_COLUMN}} # {comment}"


def pbs_directive(flag: str, value: object, comment: str) -> str:
    """qsub refuses a comment after a directive, so it goes above."""
    text = str(value)
    return f"# {comment}\n#PBS -{flag} " + (f'"{text}"' if re.search("[ ']", text) else text)


def _for_pbs(job: Job, site: Site) -> dict[str, Any]:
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
        "mem": memory and pbs.format_size(memory),
        "ngpus": job.gpus or min(job.shards, 1),
        site.scratch.resource: job.scratch and pbs.format_size(units.parse_memory(job.scratch)),
    }
    plain_name = unicodedata.normalize("NFKD", job.name).encode("ascii", "ignore").decode()
    return {
        "name": re.sub(r"[^\w.+-]", "_", plain_name).strip("_") or "job",
        "select": ":".join([str(job.nodes), *(f"{k}={v}" for k, v in chunk.items() if k and v)]),
        "walltime": pbs.format_duration(units.parse_time(job.time) or 0),
        "mail_points": "".join({"begin": "b", "end": "e", "fail": "a"}[w] for w in site.mail_when),
        **(_pbs_array(job.array) if job.array else {}),
    }


def _pbs_array(array: str) -> dict[str, Any]:
    """PBS takes one range of two or more. Anything else becomes a list, and a range over that."""
    listed, _, at_once = array.partition("%")
    ranges = []
    for first, last, step in re.findall(r"([0-9]+)(?:-([0-9]+)(?::([0-9]+))?)?", listed):
        ranges.append(range(int(first), int(last or first) + 1, int(step or 1) or 1))
    if len(ranges) == 1 and len(ranges[0][:2]) > 1:
        return {"array_range": array, "indices": []}
    if not 0 < sum(len(each[: MOST_LISTED_INDICES + 1]) for each in ranges) <= MOST_LISTED_INDICES:
        raise InvalidJob({"array": "On PBS, write one rising range, or list up to 10,000 indices."})
    indices = sorted({index for each in ranges for index in each})
    places = f"0-{len(indices) - 1}{f'%{at_once}' if at_once else ''}"
    return {"array_range": places if len(indices) > 1 else None, "indices": indices}


@functools.cache
def _templates(own_folder: str | None) -> jinja2.Environment:
    """A site's template wins over labkit's, which it can still extend as labkit/NAME."""
    ours = jinja2.FileSystemLoader(course_folder("slurm_templates"))
    loaders = [ours, jinja2.PrefixLoader({"labkit": ours})]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(own_folder or []), *loaders]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(directive=directive, pbs_directive=pbs_directive)
    templates.filters.update(as_one_program=as_one_program, quote=shlex.quote)
    templates.filters.update(has_launcher=has_launcher, lines_of=lines_of)
    return templates
