"""Whether a request fits the site's hardware, found out before anything is sent."""

import math

from labkit.model import units
from labkit.model.records import Hardware, Node, Partition
from labkit.model.script import Request


def largest(partition: Partition, resource: str) -> int:
    """The most `cpus`, `memory_bytes`, `gpus` or `shards` that one of its nodes has."""
    most = max(int(getattr(node, resource)) for node in partition.nodes)
    is_capped = resource == "gpus" and partition.max_gpus is not None
    return min(most, partition.max_gpus or 0) if is_capped else most


def limit_problems(request: Request, hardware: Hardware) -> dict[str, str]:
    """The reason for each of Job's fields that asks for more than the partition could ever give."""
    partition = hardware.partition(request.partition)
    if partition is None:
        names = ", ".join(p.name for p in hardware.partitions)
        return {"partition": f"Choose one of this site's partitions: {names}."}
    nodes = request.nodes or 1
    problems = {}
    if is_known := not partition.is_private:
        problems = _node_problems(request, partition) | _gpu_problems(request, partition, hardware)
    if nodes > partition.max_nodes:
        problems["nodes"] = f"A job in {partition.name} can have {partition.max_nodes} at most."
    limit = partition.max_time_seconds
    if limit and (request.time_seconds or 0) > limit:
        problems["time"] = f"{partition.name} allows {units.format_time(limit)} at most."
    if is_known and not problems and sum(_fits(request, node) for node in partition.nodes) < nodes:
        problems["nodes"] = f"Too few nodes in {partition.name} have all of this. Ask for less."
    return problems


def _fits(request: Request, node: Node) -> bool:
    """Whether a node can hold the smallest part of the job, which is one task."""
    return (
        request.cpus_per_task <= node.cpus
        and (request.memory_bytes or 0) <= node.memory_bytes
        and request.gpus <= node.gpus
        and request.shards <= node.shards
    )


def _node_problems(request: Request, partition: Partition) -> dict[str, str]:
    problems = {}
    cpus, memory = largest(partition, "cpus"), largest(partition, "memory_bytes")
    # With no --nodes, Slurm may spread the tasks as far as the partition allows.
    tasks_on_a_node = math.ceil((request.tasks or 1) / (request.nodes or partition.max_nodes))
    cpus_on_a_node = tasks_on_a_node * request.cpus_per_task
    if request.cpus_per_task > cpus:
        problems["cpus_per_task"] = f"A task stays on one node, and the largest has {cpus} CPUs."
    elif cpus_on_a_node > cpus:
        problems["tasks"] = (
            f"That needs {cpus_on_a_node} CPUs on one node, and the largest has {cpus}. "
            "Ask for more nodes, or for fewer tasks."
        )
    if (request.memory_bytes or (request.memory_per_cpu_bytes or 0) * cpus_on_a_node) > memory:
        field = "memory" if request.memory_bytes else "memory_per_cpu"
        problems[field] = f"The largest node in {partition.name} has {units.format_memory(memory)}."
    return problems


def _gpu_problems(request: Request, partition: Partition, hardware: Hardware) -> dict[str, str]:
    problems = {}
    for field, label in (("gpus", "GPUs"), ("shards", "shards")):
        wanted, most = getattr(request, field), largest(partition, field)
        if wanted > most:
            better = [p.name for p in hardware.partitions if largest(p, field) >= wanted]
            advice = f"Choose the partition {better[0]}." if better else "Ask for fewer."
            amount = f"at most {most}" if most else "no"
            problems[field] = f"A node in {partition.name} has {amount} {label}. {advice}"
    return problems
