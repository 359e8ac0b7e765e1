"""Understand sacct's and sstat's tables: what jobs and their steps used."""

import re
from collections import defaultdict

from labkit.model import units
from labkit.model.records import Status, Step, Usage

Row = dict[str, str]


def table_rows(reply: str) -> list[Row]:
    """Split a table into rows, keyed by its header. A column that it lacks reads as empty."""
    header, *lines = reply.splitlines() or [""]
    names = header.split("|")
    rows = (line.split("|", len(names) - 1) for line in lines if line)  # a name may contain |
    return [defaultdict(str, zip(names, row, strict=False)) for row in rows]


def state_in(row: Row) -> str:
    return row["State"].partition(" ")[0]  # "CANCELLED by 1001"


def past_jobs(reply: str) -> list[Status]:
    """The jobs in sacct's reply, without their steps."""
    # The rest of a name that holds a line break makes a row too, but one with no exit code.
    rows = (row for row in table_rows(reply) if re.fullmatch("[0-9]+:[0-9]+", row["ExitCode"]))
    return [_status(row) for row in rows if re.fullmatch("[0-9][^.]*", row["JobID"])]


def _status(row: Row) -> Status:
    # sacct keeps no reason, but says "CANCELLED by 1001" if a person did it. When Slurm itself
    # cancels a job that was never eligible to start, it is over the job's dependency.
    nodes = "" if row["NodeList"] == "None assigned" else row["NodeList"]
    over_dependency = row["State"] == "CANCELLED" and row["Eligible"] == "Unknown" and not nodes
    return Status(
        id=row["JobID"],
        name=row["JobName"],
        state=state_in(row),
        reason="DependencyNeverSatisfied" if over_dependency else "",
        nodes=nodes,
        exit_code=shell_exit_code(row["ExitCode"]),
        end=moment(row["End"]),
    )


def moment(text: str) -> str:
    """A time as Slurm prints it, or "" for Unknown, None and the like."""
    return text if text[:1].isdigit() else ""


def usage(reply: str) -> list[Usage]:
    """What each job or array task in sacct's reply used."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in table_rows(reply):
        rows[row["JobID"].partition(".")[0]].append(row)
    return [_usage(job).with_steps(map(_step, steps)) for job, *steps in rows.values()]


def _usage(job: Row) -> Usage:
    cpus, nodes = int(job["AllocCPUS"]), number_in(job["NNodes"]) or 1
    return Usage(
        id=job["JobID"],
        state=state_in(job),
        cpus=cpus,
        elapsed_seconds=seconds(job["Elapsed"]) or 0,
        cpu_seconds=seconds(job["TotalCPU"]),
        requested_memory_bytes=memory_in(job["AllocTRES"]) or _request(job["ReqMem"], cpus, nodes),
        peak_memory_bytes=None,  # only the steps' rows have it
        own_id=job["JobIDRaw"] or job["JobID"],
        exit_code=job["ExitCode"],
        partition=job["Partition"],
        nodes=nodes,
        time_limit_seconds=round(seconds(job["Timelimit"]) or 0) or None,
    )


def _step(row: Row) -> Step:
    tasks, largest = number_in(row["NTasks"]) or 1, number_in(row["MaxRSS"])
    sampled_cpu = re.search(r"(?:^|,)cpu=([^,]*)", row["TRESUsageInTot"])
    return Step(
        name=row["JobID"].partition(".")[2],
        state=state_in(row),
        tasks=tasks,
        cpus=number_in(row["AllocCPUS"]),
        nodes=number_in(row["NNodes"]) or 1,
        node_list=row["NodeList"],
        start=row["Start"],
        end=row["End"],
        cpu_seconds=(sampled_cpu and seconds(sampled_cpu[1])) or 0,
        allowed_bytes=memory_in(row["AllocTRES"]),
        largest_task_bytes=largest,
        # MaxRSS is one task's. Where the sum is missing, take each task to be that large.
        memory_bytes=memory_in(row["TRESUsageInTot"]) or largest * tasks,
    )


def running_steps(reply: str) -> dict[str, list[Step]]:
    """sstat's steps, by their job's own id. Their `memory_bytes` is that of this moment."""
    steps = defaultdict(list)
    for row in table_rows(reply):
        steps[row["JobID"].partition(".")[0]].append(_step(row))
    return steps


def _request(text: str, cpus: int, nodes: int) -> int | None:
    """The total bytes in ReqMem. Before 21.08 it ends in n for each node or c for each CPU."""
    return number_in(text) * {"n": nodes, "c": cpus}.get(text[-1:], 1) or None


def memory_in(resources: str) -> int | None:
    """The bytes in a list such as cpu=1,mem=15928K,vmem=0."""
    found = re.search(r"(?:^|,)mem=([^,]*)", resources)
    return (found and number_in(found[1])) or None


def number_in(text: str) -> int:
    found = re.match(r"([0-9.]+)([KMGTP]?)", text)
    return round(float(found[1]) * 1024 ** " KMGTP".index(found[2] or " ")) if found else 0


def seconds(text: str) -> float | None:
    """A duration as sacct prints it: [D-]HH:MM:SS or MM:SS.mmm. UNLIMITED and the like are None."""
    found = re.fullmatch(r"(?:([0-9]+)-)?([0-9:.]+)", text)
    if not found:
        return None
    fields = enumerate(reversed(found[2].split(":")))
    return int(found[1] or 0) * units.DAY + sum(float(f) * 60.0**place for place, f in fields)


def shell_exit_code(text: str) -> int:
    """Turn Slurm's code:signal into one number, which is 128 plus the signal for a killed job."""
    code, _, signal = text.partition(":")
    signal = "9" if signal == "125" else signal  # no real signal: Slurm's mark for out of memory
    return 128 + int(signal) if int(signal) else int(code)
