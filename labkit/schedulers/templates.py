"""Turn a Job into the text of a batch script, with the templates in slurm_templates/."""

import functools
import re
import shlex

import jinja2

from labkit.bash import as_one_program, has_launcher, lines_of
from labkit.errors import BadInput, InvalidJob
from labkit.files.folders import course_folder
from labkit.model.job import Job
from labkit.model.site import Site
from labkit.schedulers.choice import scheduler_named
from labkit.schedulers.mpi4py_command import through_mpi4py
from labkit.schedulers.pbs.template_values import pbs_directive

_COMMENT_COLUMN = 30


def render(job: Job, site: Site, launch: bool = True) -> str:
    """The batch script for a job. Without `launch`, no launcher starts a copy for each task."""
    scheduler = scheduler_named(site.scheduler)
    try:
        after = [scheduler.check_id(job_id) for job_id in job.after]
    except BadInput as error:
        raise InvalidJob({"after": str(error)}) from None
    needs_launcher = launch and job.tasks > 1 and not has_launcher(job.command)
    if needs_launcher and job.template != "steps":
        job = job.replace(command=through_mpi4py(job.command))
    values = {
        "job": job,
        "site": site,
        "partition": site.partition_for(job),
        "reservation": site.reservation_for(site.partition_for(job), job.wants_gpu),
        "memory_per_cpu": None if job.memory else job.memory_per_cpu or site.memory_per_cpu,
        "mail": job.mail or site.mail,
        "after": after,
        "needs_launcher": needs_launcher,
    }
    name, extra = scheduler.choose_template(f"{job.template or job.kind}.sh.j2", job, site)
    try:
        return _templates(site.templates).get_template(name).render(values | extra)
    except jinja2.TemplateError as error:
        if job.template and getattr(error, "templates", None) == [name]:
            advice = f"It needs Slurm. Leave it out, or add {name} to the site's templates."
            raise InvalidJob({"template": advice}) from None
        where = getattr(error, "filename", None) or name
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise BadInput(f"Fix the site's template {where}{line}: {error}") from None


def directive(option: str, value: object, comment: str) -> str:
    """One #SBATCH line with its comment. sbatch expands nothing, so double quotes are enough."""
    text = str(value)
    if not re.fullmatch(r"[\w%@:,.+/-]+", text):
        text = f'"{text}"'
    return f"{f'#SBATCH --{option}={text}':{_COMMENT_COLUMN}} # {comment}"


@functools.cache
def _templates(own_folder: str | None) -> jinja2.Environment:
    """Load the templates. A site's own wins over labkit's, which it can extend as labkit/NAME."""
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
