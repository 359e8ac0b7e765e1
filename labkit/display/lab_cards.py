"""Show the record of a lab's job, as text and as a card that carries the record itself."""

from html import escape
from typing import Any

from labkit.display.cards import GREY, card, preformatted, state_colour
from labkit.model.lab_record import LAB_MIME_TYPE, JobRecord, LabRecord, job_name_for, stored_form
from labkit.model.units import describe_memory, format_time
from labkit.text import counted


def record_outputs(record: LabRecord, remark: str) -> dict[str, Any]:
    """A record in each of the forms in which a notebook saves it, by MIME type."""
    heading, *lines = _about_the_jobs(record)
    files = (
        f"<details {'open' * (len(record.results) < 3)}><summary>{escape(name)}</summary>"
        f"{preformatted(text)}</details>"
        for name, text in record.results.items()
    )
    states = [job.state for job in record.jobs]
    worst = next((state for state in states if state != "COMPLETED"), "COMPLETED")
    html = card(
        state_colour(worst) if states else GREY,
        f"<b>{escape(heading)}</b>",
        *(f"<div>{escape(line)}</div>" for line in lines),
        *files,
        f"<div>{escape(remark)}</div>" if remark else "",
    )
    return {
        "text/plain": f"{describe_record(record)}\n{remark}".rstrip(),
        "text/html": html,
        LAB_MIME_TYPE: stored_form(record),
    }


def describe_record(record: LabRecord) -> str:
    """Write a whole record as text: whose it is, its jobs, and their files."""
    texts = (f"--- {name}\n{text.rstrip()}" for name, text in record.results.items())
    return "\n".join([*_about_the_jobs(record), *texts])


def _about_the_jobs(record: LabRecord) -> list[str]:
    """Say whose record it is, with a line for each of its jobs."""
    lines = [f"Lab {record.exercise}: the record of {record.student}, on the site {record.site}."]
    lines += [_describe_job(job, record.simulated_gpus) for job in record.jobs]
    if not record.jobs:
        name = job_name_for(record.exercise, record.student)
        lines.append(record.problem or f"Accounting shows no job called {name}.")
    return lines


def _describe_job(job: JobRecord, simulated_gpus: bool) -> str:
    asked = [counted(job.nodes, "node"), counted(job.cpus, "CPU")]
    if job.gpus:
        asked.append(counted(job.gpus, "SIMULATED GPU" if simulated_gpus else "GPU"))
    if job.memory_bytes:
        asked.append(describe_memory(job.memory_bytes))
    if job.time_limit_seconds:
        asked.append(f"at most {format_time(job.time_limit_seconds)}")
    text = f"Job {job.id}: {job.state} after {job.seconds} s. It asked for {', '.join(asked)}."
    steps = [str(step.tasks) for step in job.steps if step.name.isdigit()]
    return f"{text} Tasks in each srun: {', '.join(steps)}." if steps else text
