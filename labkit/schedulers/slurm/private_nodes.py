"""Describe the hardware of a site with PrivateData=nodes, where sinfo is refused.

Its partitions still show their totals, so each node is taken to have an equal share.
"""

import re

from labkit.model.records import PRIVATE, Hardware, Node, Partition
from labkit.schedulers.slurm.accounting import memory_in, number_in, seconds
from labkit.schedulers.slurm.site_limits import records

REFUSED = "Access/permission denied"
PARTITIONS = (
    "set -f -o pipefail; scontrol --oneliner show partition | while read -r line; do "
    'nodes=${line#* Nodes=}; echo "$line Names=$(scontrol show hostnames "${nodes%% *}" | '
    'paste -sd,)"; done'
)


def hardware(reply: str) -> Hardware:
    """The partitions in that command's reply, less any that has no nodes."""
    return Hardware(tuple(_partition(p) for p in records(reply) if number_in(p["TotalNodes"])))


def _partition(fields: dict[str, str]) -> Partition:
    count, totals = number_in(fields["TotalNodes"]), fields.get("TRES", "")
    gpus, shards = (
        -(-int("".join(re.findall(rf"gres/{kind}=([0-9]+)", totals)) or 0) // count)
        for kind in ("gpu", "shard")
    )
    cpus, memory = number_in(fields["TotalCPUs"]) // count, (memory_in(totals) or 0) // count
    nodes = (Node(name, cpus, memory, gpus, shards, PRIVATE) for name in fields["Names"].split(","))
    return Partition(
        name=fields["PartitionName"],
        is_default=fields["Default"] == "YES",
        nodes=tuple(nodes),
        max_nodes=min(count, number_in(fields["MaxNodes"]) or count),
        max_time_seconds=round(seconds(fields["MaxTime"]) or 0) or None,
    )
