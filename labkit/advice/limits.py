"""Whether a job fits the site's hardware, found out before anything is sent."""

import math

from labkit import units
from labkit.job import Job
from labkit.records import Hardware, Node, Partition
from labkit.site import Site


def largest(partition: Partition, resource: str) -> int:
    """The most `cpus`, `memory_bytes`, `gpus` or `shards` that one of its nodes has."""
    return max(int(getattr(node, resource)) for node in partition.nodes)


def limit_problems(job: Job, site: Site, hardware: Hardware) -> dict[str, str]:
    """The reason for each field that asks for more than the partition could ever give."""
    partition = hardware.partition(site.partition_for(job))
    if partition is None:
        names = ", ".join(p.name for p in hardware.partitions)
        return {"partition": f"Choose one of this site's partitions: {names}."}
    problems = _node_problems(job, partition) | _gpu_problems(job, partition, hardware)
    if job.nodes > partition.max_nodes:
        problems["nodes"] = f"A job in {partition.name} can have {partition.max_nodes} at most."
    limit = partition.max_time_seconds
    if limit and (units.parse_time(job.time) or 0) > limit:
        problems["time"] = f"{partition.name} allows {units.format_time(limit)} at most."
    if not problems and sum(_fits(job, node) for node in partition.nodes) < job.nodes:
        problems["nodes"] = f"Too few nodes in {partition.name} have all of this. Ask for less."
    return problems


def _cpus_on_a_node(job: Job) -> int:
    return math.ceil(job.tasks / job.nodes) * job.cpus_per_task


def _memory_on_a_node(job: Job) -> int:
    if job.memory_per_cpu:
        return units.parse_memory(job.memory_per_cpu) * _cpus_on_a_node(job)
    return units.parse_memory(job.memory or "0")


def _fits(job: Job, node: Node) -> bool:
    """Whether a node can hold the smallest part of the job, which is one task."""
    return (
        job.cpus_per_task <= node.cpus
        and units.parse_memory(job.memory or "0") <= node.memory_bytes
        and job.gpus <= node.gpus
        and job.shards <= node.shards
    )


def _node_problems(job: Job, partition: Partition) -> dict[str, str]:
    problems = {}
    cpus, memory = largest(partition, "cpus"), largest(partition, "memory_bytes")
    if job.cpus_per_task > cpus:
        problems["cpus_per_task"] = f"A task stays on one node, and the largest has {cpus} CPUs."
    elif _cpus_on_a_node(job) > cpus:
        problems["tasks"] = (
            f"That needs {_cpus_on_a_node(job)} CPUs on one node, and the largest has {cpus}. "
            "Ask for more nodes, or for fewer tasks."
        )
    if _memory_on_a_node(job) > memory:
        field = "memory" if job.memory else "memory_per_cpu"
        problems[field] = f"The largest node in {partition.name} has {units.format_memory(memory)}."
    return problems


def _gpu_problems(job: Job, partition: Partition, hardware: Hardware) -> dict[str, str]:
    problems = {}
    for field, label in (("gpus", "GPUs"), ("shards", "shards")):
        wanted, most = getattr(job, field), largest(partition, field)
        if wanted > most:
            better = [p.name for p in hardware.partitions if largest(p, field) >= wanted]
            advice = f"Choose the partition {better[0]}." if better else "Ask for fewer."
            amount = f"at most {most}" if most else "no"
            problems[field] = f"A node in {partition.name} has {amount} {label}. {advice}"
    return problems
