"""Understand what Slurm's commands print."""

import math
import re
from collections import defaultdict
from dataclasses import replace

from labkit.model import units
from labkit.model.records import ENDED_STATES, Hardware, Node, NodeLoad, Partition, Status
from labkit.model.replies import JobDetails, Settings
from labkit.schedulers.slurm import accounting, log_names
from labkit.schedulers.slurm.gres import count_gres

_FIELD = r"([^|\n]*)\|"
_MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_QUEUE_ROW = re.compile(rf"(?m)^(?=\d){_FIELD * 4}(?:({_MOMENT})\|{_FIELD})?(.*)")


def job_id(reply: str) -> str | None:
    """The id in sbatch's reply, which is only the number if the script says --parsable."""
    found = re.search(r"(?m)^(?:Submitted batch job ([0-9]+)|([0-9]+)(?:;\S+)?$)", reply)
    return (found[1] or found[2]) if found else None


def queue(reply: str) -> list[Status]:
    """The rows of squeue."""
    rows = []
    for job, state, nodes, reason, submitted, end, name in _QUEUE_ROW.findall(reply):
        reason = "" if reason == "None" else reason
        end = accounting.moment(end) if state in ENDED_STATES else ""  # until then, it is a guess
        rows.append(Status(job, name, state, reason, nodes, submitted=submitted, end=end))
    return rows


def shows_a_later_job(reply: str, submitted: str) -> bool:
    """Whether the reply is about a later job with the same id. A requeue also resets the time."""
    moments = re.findall(rf"(?m)^(?: +SubmitTime=)?({_MOMENT})", reply)
    cut_short = rf"^{re.escape(submitted)}\|(REQUEUED|NODE_FAIL|PREEMPTED|RESIZING)"
    was_requeued = re.search(rf"(?m)^ +Requeue=\d Restarts=[1-9]|{cut_short}", reply)
    return max(moments, default="") > submitted and not was_requeued


def exit_code(reply: str) -> int | None:
    """The worst exit code in a reply of `scontrol show job`."""
    codes = re.findall(r"(?m) ExitCode=(\d+:\d+)", reply)
    return max(map(accounting.shell_exit_code, codes), default=None)


def hardware(reply: str) -> Hardware:
    """The partitions in sinfo's reply, which has a row for each node of each partition."""
    nodes: dict[str, list[Node]] = defaultdict(list)
    limits = {}
    for line in reply.splitlines():
        name, partition, state, cpus, memory, gres, max_time, job_size = line.split("|")
        nodes[partition].append(_node(name, state, int(cpus), memory, gres))
        limits[partition] = max_time, job_size.rpartition("-")[2]
    return Hardware(tuple(_partition(name, nodes[name], *limits[name]) for name in nodes))


def _node(name: str, state: str, cpus: int, memory: str, gres: str) -> Node:
    return Node(
        name=name,
        cpus=cpus,
        memory_bytes=int(memory) * units.MIB,
        gpus=count_gres(gres, "gpu"),
        shards=count_gres(gres, "shard"),
        state=state.rstrip("*~#!%$@^-+"),  # marks such as "not responding"
    )


def _partition(name: str, nodes: list[Node], max_time: str, max_nodes: str) -> Partition:
    return Partition(
        name=name.removesuffix("*"),
        is_default=name.endswith("*"),
        nodes=tuple(nodes),
        max_nodes=min(len(nodes), int(max_nodes)) if max_nodes.isdigit() else len(nodes),
        max_time_seconds=units.parse_time(max_time) if max_time[:1].isdigit() else None,
    )


def node_loads(reply: str) -> list[NodeLoad]:
    """What is free on each node, from sinfo's totals and the amounts in use."""
    loads = []
    for line in reply.splitlines():
        name, partition, state, cpus, memory, memory_used, gres, gres_used = line.split("|")
        _, free_cpus, _, all_cpus = map(int, cpus.split("/"))
        node = _node(name, state, all_cpus, memory, gres)
        if node.in_service and "*" in state:  # Slurm gives it no new work
            node = replace(node, state="not responding")
        gpus_used, shards_used = count_gres(gres_used, "gpu"), count_gres(gres_used, "shard")
        if node.shards and node.gpus:  # a GPU serves whole or as shards, never both
            each = node.shards / node.gpus
            gpus_used, shards_used = (
                gpus_used + math.ceil(shards_used / each),
                shards_used + round(gpus_used * each),
            )
        free = (
            free_cpus,
            node.memory_bytes - int(memory_used or 0) * units.MIB,
            node.gpus - gpus_used,
            node.shards - shards_used,
        )
        loads.append(NodeLoad(node, partition, *(max(n, 0) * node.in_service for n in free)))
    return loads


def job_details(reply: str) -> JobDetails:
    """The first job in a reply of `scontrol show job`."""
    fields = job_fields(reply)
    if "JobId" not in fields:
        return JobDetails()
    log = fields.get("StdOut", "")
    return JobDetails(
        own_id=fields["JobId"],
        exit_code=fields.get("ExitCode", ""),
        worst_exit_code=exit_code(reply),
        run_seconds=accounting.seconds(fields.get("RunTime", "")) or 0,
        memory_bytes=accounting.memory_in(fields.get("TRES", "")),
        command=fields.get("Command", ""),
        log_patterns=tuple(log_names.logs_in_details(fields)),
        log_while_running="" if log == "/dev/null" else log,
        failed_dependencies=tuple(
            re.findall(r":([0-9]+(?:_[0-9]+)?)(?:_\*)?\(failed\)", fields.get("Dependency", ""))
        ),
        partition=fields.get("Partition", ""),
        reservation=fields.get("Reservation", ""),
        wants_gpu=bool(re.search(r"(?m)^ +(Req)?TRES=\S*gres/(gpu|shard)", reply)),
    )


def job_fields(reply: str) -> dict[str, str]:
    """That job's KEY=value pairs. A name or a path may hold spaces, and runs to its line's end."""
    first = reply.partition("\n\n")[0]
    head, _, rest = first.partition("\n")
    head, _, name = head.partition(" JobName=")
    details = dict(re.findall(r"(\w+)=(\S*)", head), JobName=name)
    for key in ("ExitCode", "RunTime", "TRES", "Partition", "Reservation", "Dependency"):
        if found := re.search(rf" (?:Alloc)?{key}=(\S+)", rest):
            details[key] = found[1]
    return details | dict(re.findall(r"(?m)^ +(Command|WorkDir|StdOut|StdErr)=(.+)", rest))


def settings(configuration: str) -> Settings:
    """What labkit needs from `scontrol show config`."""
    # With cgroup v2, which the configuration does not tell from v1, the cache counts as memory.
    by_cgroup = re.search(r"JobAcctGatherType += (jobacct_gather/)?cgroup", configuration)
    with_cache = bool(by_cgroup) and "no_file_cache" not in configuration
    return Settings(array_limit(configuration), sample_seconds(configuration), with_cache)


def sample_seconds(configuration: str) -> int | None:
    """How often Slurm measures a job's memory, or None if it never does."""
    if not re.search(r"JobAcctGatherType += (jobacct_gather/)?(linux|cgroup)", configuration):
        return None
    found = re.search(r"JobAcctGatherFrequency += (?:\S*task=)?([0-9]+)", configuration)
    return int(found[1]) or None if found else 30


def array_limit(configuration: str) -> int:
    """The most tasks in an array that starts at 0."""
    limits = re.findall(r"(?:MaxArraySize += |max_array_tasks=)([0-9]+)", configuration)
    return min(map(int, limits), default=1001)


def version(reply: str) -> tuple[int, ...]:
    """(22, 5) for "slurm-wlm 22.05.8"."""
    return tuple(map(int, re.findall("[0-9]+", reply)[:2]))
