"""Read Slurm's configuration, and suggest the keys that it calls for in a new site file."""

import re
import shlex
from collections.abc import Callable, Iterator

from labkit.model.records import Hardware
from labkit.schedulers.interface import SiteKey
from labkit.schedulers.slurm import slurm_commands

_ACCOUNTS = 'sacctmgr -nP show association user="$USER" format=account 2>/dev/null || true'


def suggested_keys(
    output_of: Callable[[str], str], hardware: Hardware, cpu_partition: str | None
) -> Iterator[SiteKey]:
    """The keys for the account, for GPUs, for memory and for MPI."""
    settings = output_of(slurm_commands.CONFIGURATION)
    accounts = sorted(set(output_of(_ACCOUNTS).split()))
    listed = ", ".join(accounts[:12]) or "none"
    yield "account", accounts[0] if len(accounts) == 1 else None, f"yours: {listed}"
    if any(node.shards for node in hardware.nodes):
        yield "gpu_request", "gres", 'whole GPUs. For a class, "shard" shares them'
    if cpu_partition:  # a partition's own default memory comes before the cluster's
        settings = output_of(f"scontrol show partition {shlex.quote(cpu_partition)}") + settings
    yield from _memory_keys(settings)
    if not re.search(r"MpiDefault += pmi2", settings):
        yield "mpi_launcher", "srun --mpi=pmi2", "for MPICH, which the environment brings"


def _memory_keys(settings: str) -> Iterator[SiteKey]:
    default = re.search(r"DefMemPer(CPU|Node) *= ?([1-9][0-9]*)", settings)
    per_cpu = default[2] if default and default[1] == "CPU" else None
    takes_a_whole_node = "select/linear" in settings or not default
    if takes_a_whole_node:
        yield "whole_node_by_default", True, "a job that names no memory gets all of it"
    if per_cpu or takes_a_whole_node:
        yield "memory_per_cpu", f"{per_cpu}M" if per_cpu else "1G", "for a job that names none"
