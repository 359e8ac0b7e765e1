"""Understand what Slurm's commands print."""

import re
from collections import defaultdict
from collections.abc import Iterable

from labkit import units
from labkit.records import Hardware, Node, Partition, Status, Usage
from labkit.schedulers.slurm.gres import count_gres

Row = dict[str, str]


def controller_is_down(message: str) -> bool:
    signs = ("Unable to contact slurm controller", "Munge encode failed", "Socket timed out")
    return any(sign in message for sign in signs)


def job_id(reply: str) -> str | None:
    """The id in sbatch's reply, which is only the number if the script says --parsable."""
    found = re.search(r"(?m)^(?:Submitted batch job ([0-9]+)|([0-9]+)(?:;\S+)?$)", reply)
    return (found[1] or found[2]) if found else None


def parent_id(job_id: str) -> str:
    """12 for each of 12, 12_3, 12_[4-9], 12+1 and 12.batch."""
    return re.split(r"[_+.]", job_id)[0]


def queue(reply: str) -> list[Status]:
    rows = (line.split("|", 4) for line in reply.split("\n") if re.match(r"\d[^|]*(\|.*){4}", line))
    return [
        Status(job, name, state, reason="" if reason == "None" else reason, nodes=nodes)
        for job, state, nodes, reason, name in rows
    ]


def combine(job_id: str, tasks: list[Status]) -> Status:
    """One status for all the tasks of an array. It has ended only when each of them has."""

    def interest(task: Status) -> tuple[bool, bool, bool]:
        return not task.ended, task.state == "RUNNING", task.state != "COMPLETED"

    chosen = max(tasks, key=interest)
    return Status(job_id, chosen.name, chosen.state, chosen.reason, chosen.nodes, chosen.exit_code)


def exit_code(reply: str) -> int | None:
    """The worst exit code in a reply of `scontrol show job`."""
    return max(map(_exit_code, re.findall(r"(?m) ExitCode=(\d+:\d+)", reply)), default=None)


def _exit_code(text: str) -> int:
    code, _, signal = text.partition(":")
    return 128 + int(signal) if int(signal) else int(code)


def hardware(reply: str) -> Hardware:
    nodes: dict[str, list[Node]] = defaultdict(list)
    limits = {}
    for line in reply.splitlines():
        name, partition, state, cpus, memory, gres, max_time, job_size = line.split("|")
        node = Node(
            name=name,
            cpus=int(cpus),
            memory_bytes=int(memory) * units.MIB,
            gpus=count_gres(gres, "gpu"),
            shards=count_gres(gres, "shard"),
            state=state.rstrip("*~#!%$@^-+"),  # marks such as "not responding"
        )
        nodes[partition].append(node)
        limits[partition] = max_time, job_size.rpartition("-")[2]
    return Hardware(tuple(_partition(name, nodes[name], *limits[name]) for name in nodes))


def _partition(name: str, nodes: list[Node], max_time: str, max_nodes: str) -> Partition:
    return Partition(
        name=name.removesuffix("*"),
        is_default=name.endswith("*"),
        nodes=tuple(nodes),
        max_nodes=min(len(nodes), int(max_nodes)) if max_nodes.isdigit() else len(nodes),
        max_time_seconds=units.parse_time(max_time) if max_time[:1].isdigit() else None,
    )


def _accounting_rows(reply: str) -> list[Row]:
    header, *lines = reply.splitlines() or [""]
    return [dict(zip(header.split("|"), line.split("|"), strict=False)) for line in lines]


def _state(row: Row) -> str:
    return row["State"].split()[0]  # "CANCELLED by 1001"


def past_jobs(reply: str) -> list[Status]:
    """The jobs in sacct's reply, without their steps."""
    return [
        Status(row["JobID"], "", _state(row), exit_code=_exit_code(row["ExitCode"]))
        for row in _accounting_rows(reply)
        if "." not in row["JobID"]
    ]


def usage(reply: str) -> list[Usage]:
    """What each job or array task in sacct's reply used."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in _accounting_rows(reply):
        rows[row["JobID"].partition(".")[0]].append(row)
    return [_usage(job, steps) for job, *steps in rows.values()]


def _usage(job: Row, steps: Iterable[Row]) -> Usage:
    # Memory is on the steps' rows alone. MaxRSS would be one task's; this figure sums them.
    peaks = (_memory_in(step["TRESUsageInTot"]) for step in steps)
    return Usage(
        id=job["JobID"],
        state=_state(job),
        cpus=int(job["AllocCPUS"]),
        elapsed_seconds=_seconds(job["Elapsed"]),
        cpu_seconds=_seconds(job["TotalCPU"]) or None,
        requested_memory_bytes=_memory_in(job["AllocTRES"]),
        peak_memory_bytes=max(filter(None, peaks), default=None),
    )


def _memory_in(resources: str) -> int | None:
    """The bytes in a list such as cpu=1,mem=15928K,vmem=0."""
    found = re.search(r"(?:^|,)mem=([0-9.]+)([KMGTP]?)", resources)
    if not found:
        return None
    return round(float(found[1]) * 1024 ** " KMGTP".index(found[2] or " ")) or None


def _seconds(text: str) -> float:
    """A duration as sacct prints it: [D-]HH:MM:SS or MM:SS.mmm."""
    days, _, clock = text.rpartition("-")
    fields = reversed(clock.split(":"))
    return int(days or 0) * units.DAY + sum(
        float(f) * 60.0**place for place, f in enumerate(fields)
    )
