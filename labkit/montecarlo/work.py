"""Share samples among workers, and decide how many workers there are."""

import os
from collections.abc import Iterator


def split(start: int, samples: int, parts: int) -> list[tuple[int, int]]:
    """(start, samples) for each part. Sizes differ by one at most, and no sample is lost."""
    edges = [start + samples * part // parts for part in range(parts + 1)]
    return [(edges[part], edges[part + 1] - edges[part]) for part in range(parts)]


def pieces(start: int, length: int, size: int) -> Iterator[tuple[int, int]]:
    """(start, length) for each piece of a range that is cut at every multiple of `size`."""
    end = start + length
    while start < end:
        cut = min(end, (start // size + 1) * size)
        yield start, cut - start
        start = cut


def number_in(variable: str) -> int | None:
    """The value of an environment variable, if that is a count of one or more."""
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() and int(text) else None


def usable_cpus() -> int:
    """The CPUs on which this process may run: its affinity."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_workers() -> int:
    """The CPUs that are ours to use, which on a shared node are far fewer than it has."""
    allocated = number_in("SLURM_CPUS_PER_TASK") or number_in("NCPUS")
    # Some sites do not pin jobs to their CPUs, and there the affinity is the whole node.
    return allocated or min(usable_cpus(), number_in("SLURM_CPUS_ON_NODE") or usable_cpus())


def default_threads_in_a_rank(ranks_on_this_node: int) -> int:
    """One, unless the scheduler gave each rank more. PBS's NCPUS is for all the ranks together."""
    share_of_ncpus = (number_in("NCPUS") or 0) // ranks_on_this_node
    return number_in("SLURM_CPUS_PER_TASK") or share_of_ncpus or 1
