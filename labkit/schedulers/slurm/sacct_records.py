"""Turn sacct's table into the records of jobs that lab exercises keep as evidence."""

import re

from labkit.model.lab_record import MOST_TASKS, JobRecord, StepRecord
from labkit.schedulers.slurm.accounting import (
    Row,
    memory_in,
    moment,
    number_in,
    seconds,
    state_in,
    table_rows,
)


def job_records(reply: str) -> list[JobRecord]:
    """Each job or array task in the reply. The rows of its steps follow its own."""
    jobs: list[tuple[Row, list[Row]]] = []
    for row in table_rows(reply):
        job_id, _, step = row["JobID"].partition(".")
        if not step and re.match("[0-9]", job_id):
            jobs.append((row, []))
        elif jobs and step != "extern":  # that step is Slurm's own
            jobs[-1][1].append(row)
    return [_job(job, steps[:MOST_TASKS]) for job, steps in jobs]


def _job(row: Row, steps: list[Row]) -> JobRecord:
    # A typed request is listed twice, as in gres/gpu:a100=1,gres/gpu=1.
    gpus = re.findall(r"gres/(?:gpu|shard)(?::[^=,]*)?=([0-9]+)", row["ReqTRES"])
    return JobRecord(
        id=row["JobID"],
        name=row["JobName"][:1000],
        user=row["User"],
        state=state_in(row),
        partition=row["Partition"],
        nodes=number_in(row["NNodes"]),
        cpus=number_in(row["ReqCPUS"]),
        gpus=max(map(int, gpus), default=0),
        memory_bytes=memory_in(row["ReqTRES"]) or 0,
        time_limit_seconds=round(seconds(row["Timelimit"]) or 0),
        submitted=moment(row["Submit"]),
        start=moment(row["Start"]),
        end=moment(row["End"]),
        seconds=round(seconds(row["Elapsed"]) or 0),
        steps=tuple(map(_step, steps)),
    )


def _step(row: Row) -> StepRecord:
    return StepRecord(
        name=row["JobID"].partition(".")[2],
        state=state_in(row),
        tasks=number_in(row["NTasks"]),
        nodes=number_in(row["NNodes"]),
        seconds=round(seconds(row["Elapsed"]) or 0),
    )
