"""labkit dashboard and map: the notebook's two views, in a terminal."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

import typer

from labkit.advice.explain.queue_in_words import JobLine, job_lines
from labkit.cli.terminal import JsonOption, SiteOption, print_json, print_table, reporting_errors
from labkit.cluster import Cluster, connect
from labkit.display.node_map import NodeMap


def dashboard(
    once: Annotated[bool, typer.Option("--once", help="Print it once and stop.")] = False,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show your jobs in plain words, and each change until none is live."""
    with reporting_errors(as_json), suppress(KeyboardInterrupt):
        cluster = connect(site)
        if as_json:
            print_json({"jobs": [asdict(job) for job in job_lines(cluster.jobs(ended=True))]})
        else:
            _follow(cluster, once)


def _follow(cluster: Cluster, once: bool) -> None:
    jobs = job_lines(cluster.watcher.all_jobs())
    for command in cluster.scheduler.listing_commands():
        print(f"$ {command}")
    if not jobs:
        print("You have no jobs in the queue.")
        return
    print_table(["ID", "NAME", "STATE", ""], map(_cells, jobs))
    if once or all(job.ended for job in jobs):
        return
    for queue in cluster.watcher.poller.answers():
        before, jobs = {job.id: job for job in jobs}, job_lines(queue)
        if changed := [job for job in jobs if job != before.get(job.id)]:
            print_table([], map(_cells, changed))
        if all(job.ended for job in jobs):
            return


def _cells(job: JobLine) -> list[str]:
    return [job.id, job.name, job.state, "\n".join(filter(None, [job.counts, job.why]))]


def cluster_map(site: SiteOption = None, as_json: JsonOption = False) -> None:
    """Show the free CPUs, memory and GPUs of each node."""
    with reporting_errors(as_json):
        cluster = connect(site)
        loads = cluster.node_loads()
    if not as_json:
        print(NodeMap(loads, cluster.site.gpu_warning, cluster.scheduler.node_loads().command))
        return
    nodes = []
    for load in loads:
        free = {key: value for key, value in vars(load).items() if key.startswith("free_")}
        nodes.append(asdict(load.node) | free | {"partition": load.partition.removesuffix("*")})
    print_json({"nodes": nodes})
