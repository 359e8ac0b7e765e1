"""Describe a PBS site's queues and nodes as partitions, as if it were a Slurm site.

A PBS queue does not list its nodes, so this module works them out from the attributes of both.
"""

import re

from labkit.model.records import Hardware, Node, NodeLoad, Partition
from labkit.model.replies import UserLimits
from labkit.schedulers.pbs import pbs_values
from labkit.schedulers.pbs.pbs_commands import NEXT_REPLY
from labkit.schedulers.pbs.qstat_output import Record, records

_STATES = {"offline": "drained", "down": "down", "unknown": "down", "stale": "down"}
_STATES |= {"maintenance": "maint", "busy": "allocated", "exclusive": "allocated"}


def hardware(reply: str) -> Hardware:
    """Turn the replies about nodes, queues and the server into a partition for each queue.

    A queue that is disabled or has no nodes is left out.
    """
    hosts, queues, servers = map(records, reply.split(f"{NEXT_REPLY}\n"))
    default = next((server.get("default_queue") for server in servers.values()), None)
    nodes = {name: _node(name, host) for name, host in hosts.items()}
    partitions = []
    for name, queue in queues.items():
        ends = _destinations(name, queues)
        serving = {host for end in ends for host in _hosts_of(end, queues[end], hosts, nodes)}
        if serving and queue.get("enabled") != "False":
            theirs = tuple(node for host, node in nodes.items() if host in serving)
            partitions.append(_partition(name, name == default, theirs, [queues[e] for e in ends]))
    return Hardware(tuple(partitions))


def node_loads(reply: str) -> list[NodeLoad]:
    """List each queue's nodes, with the CPUs, memory and GPUs that are free on them."""
    hosts, loads = records(reply.partition(f"{NEXT_REPLY}\n")[0]), []
    for partition in hardware(reply).partitions:
        for node in partition.nodes:
            cpus, memory, gpus = _resources(hosts[node.name], "resources_assigned")
            free = (node.cpus - cpus, node.memory_bytes - memory, node.gpus - gpus, 0)
            name = partition.name + "*" * partition.is_default
            loads.append(NodeLoad(node, name, *(max(n, 0) * node.in_service for n in free)))
    return loads


def user_limits(reply: str, name: str | None) -> UserLimits:
    """The limits that the server, and a queue or those that it routes to, set for every user."""
    queues, servers = map(records, reply.split(f"{NEXT_REPLY}\n"))
    server = next(iter(servers.values()), {})
    name = name or server.get("default_queue", "")
    limits = _limits_of(server) & _limits_of(queues.get(name, {}))
    ends = _destinations(name, queues)  # with several, which one a job gets is up to its request
    return limits & _limits_of(queues[ends.pop()]) if len(ends) == 1 else limits


def _limits_of(record: Record) -> UserLimits:
    def for_each_user(key: str) -> int | None:
        found = re.search(r"u:PBS_GENERIC *= *([0-9]+)", record.get(key, ""))
        return int(found[1]) if found else None

    return UserLimits(
        for_each_user("max_queued"),
        for_each_user("max_run") or pbs_values.count(record.get("max_user_run", "")),
        pbs_values.seconds(record.get("resources_max.walltime", "")),
    )


def _resources(host: Record, kind: str) -> tuple[int, int, int]:
    cpus, gpus = (
        pbs_values.count(host.get(f"{kind}.{name}", "")) or 0 for name in ("ncpus", "ngpus")
    )
    return cpus, pbs_values.size(host.get(f"{kind}.mem", "")) or 0, gpus


def _node(name: str, host: Record) -> Node:
    cpus, memory, gpus = _resources(host, "resources_available")
    # PBS calls a node "free" until its last CPU is taken, so look at the CPUs that are in use.
    usual = "mixed" if _resources(host, "resources_assigned")[0] else "idle"
    state = next((ours for word, ours in _STATES.items() if word in host.get("state", "")), usual)
    return Node(name, cpus or pbs_values.count(host.get("pcpus", "")) or 0, memory, gpus, 0, state)


def _destinations(name: str, queues: dict[str, Record]) -> set[str]:
    """Return the queues in which a job that is sent to this queue can run.

    That is the queue itself, unless it is a routing queue, which passes its jobs on to others.
    """
    seen, waiting = set(), [name]
    while waiting:
        if (queue := waiting.pop().partition("@")[0]) in queues and queue not in seen:
            seen.add(queue)
            waiting += queues[queue].get("route_destinations", "").split(",")
    return {queue for queue in seen if "route_destinations" not in queues[queue]}


def _hosts_of(
    name: str, queue: Record, hosts: dict[str, Record], nodes: dict[str, Node]
) -> list[str]:
    """Return the names of the nodes that serve a queue.

    A site either names the queue on each node, or gives the nodes a resource that the queue adds to
    every request.
    """
    named = [host for host in hosts if hosts[host].get("queue") == name]
    chosen = named or [host for host in hosts if "queue" not in hosts[host]]
    for resource in ("Qlist", "qlist", "queue_list"):
        if wanted := queue.get(f"default_chunk.{resource}"):
            key = f"resources_available.{resource}"
            chosen = [host for host in chosen if wanted in hosts[host].get(key, "").split(",")]
    needs_gpus = pbs_values.count(queue.get("resources_min.ngpus", ""))
    return [host for host in chosen if nodes[host].gpus or not needs_gpus]


def _partition(
    name: str, is_default: bool, nodes: tuple[Node, ...], queues: list[Record]
) -> Partition:
    def most(resource: str) -> int | None:
        read = pbs_values.seconds if resource == "walltime" else pbs_values.count
        limits = [read(queue.get(f"resources_max.{resource}", "")) for queue in queues]
        return None if None in limits else max(limit or 0 for limit in limits)

    most_nodes = min(len(nodes), most("nodect") or len(nodes))
    return Partition(name, is_default, nodes, most_nodes, most("walltime"), most("ngpus"))
