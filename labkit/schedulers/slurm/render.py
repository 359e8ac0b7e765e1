"""Turn a Job into the text of a batch script, with the templates in slurm_templates/."""

import functools
import re
import shlex

import jinja2

from labkit.folders import course_folder
from labkit.job import Job
from labkit.site import Site

_COMMENT_COLUMN = 30


def render(job: Job, site: Site) -> str:
    template = _templates().get_template(f"{job.kind}.sh.j2")
    job_launches_itself = re.search(r"(?m)(^|[;&|(])\s*(srun|mpirun|mpiexec)\b", job.command)
    return template.render(
        job=job,
        site=site,
        partition=site.partition_for(job),
        needs_srun=job.tasks > 1 and not job_launches_itself,
    )


def directive(option: str, value: object, comment: str) -> str:
    """One #SBATCH line. sbatch expands nothing, so double quotes are all that a value needs."""
    text = str(value)
    if not re.fullmatch(r"[\w%@:,.+-]+", text):
        text = f'"{text}"'
    return f"{f'#SBATCH --{option}={text}':{_COMMENT_COLUMN}} # {comment}"


def as_one_program(command: str) -> str:
    """srun starts a program and knows no pipes or variables, so a shell line gets a shell."""
    is_plain = re.fullmatch(r"[\w./][\w./+-]*( [^\n;&|<>$`()#]*)?", command)
    return command if is_plain else f"bash -ec {shlex.quote(command)}"


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(course_folder("slurm_templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals["directive"] = directive
    templates.filters["as_one_program"] = as_one_program
    return templates
