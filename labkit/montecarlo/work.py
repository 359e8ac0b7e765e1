"""Share samples among workers."""

import os


def split(start: int, samples: int, parts: int) -> list[tuple[int, int]]:
    """(start, samples) for each part. Sizes differ by one at most, and no sample is lost."""
    edges = [start + samples * part // parts for part in range(parts + 1)]
    return [(edges[part], edges[part + 1] - edges[part]) for part in range(parts)]


def allocated_cpus() -> int | None:
    """The CPUs that a scheduler gave this task, if it is part of a job that says so."""
    given = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("NCPUS") or ""
    return int(given) if given.isdecimal() and int(given) else None


def default_workers() -> int:
    """The CPUs that are ours to use, which on a shared node are far fewer than it has."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return allocated_cpus() or usable or 1
