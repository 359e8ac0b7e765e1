"""labkit hardware, submit, jobs and cancel."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from labkit.cli.ctrl_c import saying_what_goes_on
from labkit.cli.terminal import (
    InputsOption,
    JsonOption,
    ScriptArgument,
    SiteOption,
    print_json,
    print_table,
    reporting_errors,
    say,
)
from labkit.cluster import SubmittedJob, connect, session_of
from labkit.model import units
from labkit.model.records import Partition, Status, named_by
from labkit.text import printable


def hardware(site: SiteOption = None, as_json: JsonOption = False) -> None:
    """List the site's partitions and nodes."""
    with reporting_errors(as_json):
        cluster = connect(site)
        found = cluster.hardware()
    if as_json:
        partitions = [asdict(p) | {"nodes": [n.name for n in p.nodes]} for p in found.partitions]
        print_json({"nodes": [asdict(node) for node in found.nodes], "partitions": partitions})
        return
    print(f"$ {cluster.scheduler.hardware().command}")
    print_table(
        ["PARTITION", "TIME LIMIT", "NODE", "CPUS", "MEMORY", "GPUS", "SHARDS", "STATE"],
        [row for partition in found.partitions for row in _node_rows(partition)],
    )
    if any(partition.is_private for partition in found.partitions):
        print("This site does not show its nodes, so these are each partition's averages.")
    if warning := cluster.site.gpu_warning:
        print(warning)


def _node_rows(partition: Partition) -> list[tuple[object, ...]]:
    name = partition.name + ("*" if partition.is_default else "")
    limit = units.format_time(partition.max_time_seconds) if partition.max_time_seconds else "none"
    return [
        (
            name,
            limit,
            n.name,
            n.cpus,
            units.describe_memory(n.memory_bytes),
            n.gpus,
            n.shards,
            n.state,
        )
        for n in partition.nodes
    ]


def submit(
    script: ScriptArgument,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the end, and print the output.")
    ] = False,
    inputs: InputsOption = None,
    results: Annotated[
        list[str] | None,
        typer.Option("--result", metavar="FILE", help="Fetch this at the end. May be repeated."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Send it to sbatch even if the check finds errors.")
    ] = False,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check and submit a script. With --wait, the exit status is 1 unless the job completes."""
    with reporting_errors(as_json):
        with saying_what_goes_on():
            job = connect(site).submit_script(script, inputs or (), results or (), force=force)
        for finding in job.warnings():
            say(str(finding))
        if not as_json:
            print(f"$ {job.typed}\nSubmitted batch job {job.id}", flush=True)
        if results and not wait:
            say(f"To fetch its results when it has ended: labkit wait {job.id}")
        show_end(job, wait, as_json)


def show_end(job: SubmittedJob, wait: bool, as_json: bool) -> None:
    """Print how a submitted job is doing. With `wait`, wait for it and print its output."""
    if wait:
        _wait(job)
    status, output = job.status(), job.output() if wait else ""
    if as_json:
        print_json(job_keys(job.id, status, output))
    elif wait:
        print(printable(f"{output.rstrip()}\n{job.summary()}").lstrip("\n"), flush=True)
    if wait and (failure := job.failure()):
        say(failure.causes_text())
    if wait and status.state != "COMPLETED":
        raise typer.Exit(1)


def job_keys(job_id: str, status: Status, output: str) -> dict[str, object]:
    """What `submit`, `run` and `wait` all print with --json."""
    return {"id": job_id, "state": status.state, "exit_code": status.exit_code, "output": output}


def _wait(job: SubmittedJob) -> None:
    try:
        job.wait()
    except KeyboardInterrupt:
        say(f"\nJob {job.id} goes on without you. To stop it: labkit cancel {job.id}")
        raise


def jobs(
    ended: Annotated[
        bool, typer.Option("--all", help="Also those that ended in the last day.")
    ] = False,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """List your waiting and running jobs."""
    with reporting_errors(as_json):
        cluster = connect(site)
        found = cluster.jobs(ended)
    columns = ["id", "name", "state", "nodes", "reason"]
    rows = [{column: getattr(job, column) for column in columns} for job in found]
    if as_json:
        print_json({"jobs": rows})
        return
    for command in cluster.scheduler.listing_commands(ended):
        print(f"$ {command}")
    if rows:
        print_table([column.upper() for column in columns], [row.values() for row in rows])
    else:
        print("You have no jobs in the queue.")


def cancel(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Job ids, as in 12 or 12_3.")],
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cancel jobs."""
    with reporting_errors(as_json):
        cluster = connect(site)
        session = session_of(cluster)
        before, queue = session.cancel(ids), session.queue()
        # Slurm keeps no trace of a single task that is cancelled as it waits.
        as_cancelled = [replace(job, state="CANCELLED") for job in before]
        after = [
            job
            for job_id in dict.fromkeys(map(cluster.scheduler.check_id, ids))
            for job in named_by(job_id, queue) or named_by(job_id, as_cancelled)
        ]
    if as_json:
        print_json({"jobs": [{"id": j.id, "name": j.name, "state": j.state} for j in after]})
        return
    print(f"$ {cluster.scheduler.cancel(ids).command}")
    had_ended = {job.id for job in before if job.ended}
    for job in after:
        print(f"Job {job.id}: {job.state}{' (it had already ended)' * (job.id in had_ended)}")
