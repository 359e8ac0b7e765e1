"""Share samples among workers, and decide how many workers there are."""

import os
from collections.abc import Iterator


def split(start: int, samples: int, parts: int) -> list[tuple[int, int]]:
    """Split samples into `parts` shares of (start, samples), whose sizes differ by one at most."""
    edges = [start + samples * part // parts for part in range(parts + 1)]
    return [(edges[part], edges[part + 1] - edges[part]) for part in range(parts)]


def pieces(start: int, length: int, size: int) -> Iterator[tuple[int, int]]:
    """Cut a range at every multiple of `size`, and yield (start, length) for each piece."""
    end = start + length
    while start < end:
        cut = min(end, (start // size + 1) * size)
        yield start, cut - start
        start = cut


def number_in(variable: str) -> int | None:
    """Read an environment variable as a count of one or more, or return None if it is not one."""
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() and int(text) else None


def usable_cpus() -> int:
    """Count the CPUs on which this process may run, which Linux calls its affinity."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_workers() -> int:
    """Count the CPUs that this job was given. A shared node has far more than that."""
    allocated = number_in("SLURM_CPUS_PER_TASK") or number_in("NCPUS")
    # Some sites do not pin jobs to their CPUs, and there the affinity is the whole node.
    return allocated or min(usable_cpus(), number_in("SLURM_CPUS_ON_NODE") or usable_cpus())


def default_threads_in_a_rank(ranks_on_this_node: int) -> int:
    """Choose how many threads each MPI rank uses: one, unless the scheduler gave it more CPUs.

    PBS's NCPUS counts the CPUs of all the ranks on a node together.
    """
    share_of_ncpus = (number_in("NCPUS") or 0) // ranks_on_this_node
    return number_in("SLURM_CPUS_PER_TASK") or share_of_ncpus or 1
