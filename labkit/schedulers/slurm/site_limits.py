"""Read what a site allows one user: its limits on jobs, and its reservations."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from labkit.model.replies import Reservation, UserLimits
from labkit.schedulers.slurm.accounting import Row, seconds, table_rows

if TYPE_CHECKING:  # only named here, so `labkit check --offline` need not load it
    from labkit.model.site import Site

_NEXT = "====="
LIMITS = f"; echo {_NEXT}; ".join(
    [
        "scontrol show config | grep -E '^(ClusterName|AccountingStorageEnforce) '",
        "scontrol --all --oneliner show partition",
        'sacctmgr -nP show user "$USER" format=DefaultAccount',
        'sacctmgr -P show association user="$USER" format=Cluster,Account,Partition,DefaultQOS,'
        "QOS,MaxSubmit,MaxJobs,MaxWall,GrpSubmit,GrpJobs",
        # A site may have no accounting, or keep sacctmgr from its users.
        "sacctmgr -P show qos format=Name,Flags,MaxSubmitPU,MaxJobsPU,MaxWall || true",
    ]
)
RESERVATIONS = "scontrol --oneliner show reservation"


def records(reply: str) -> list[dict[str, str]]:
    """The KEY=value pairs of each line that `scontrol --oneliner` prints."""
    lines = (dict(re.findall(r"(\w+)=(\S*)", line)) for line in reply.splitlines())
    return [pairs for pairs in lines if pairs]


def user_limits(reply: str, site: Site, partition_name: str | None) -> UserLimits:
    """The limits on the user's jobs in a partition, with the site file's account and QOS."""
    config, partitions, default_account, associations, qoses = reply.split(f"{_NEXT}\n")
    partition = next(
        (
            each
            for each in records(partitions)
            if each["PartitionName"] == partition_name
            or (not partition_name and each.get("Default") == "YES")
        ),
        {},
    )
    of_the_partition = UserLimits(time_seconds=_duration(partition.get("MaxTime", "")))
    if not re.search("AccountingStorageEnforce.*(limits|safe)", config):
        return of_the_partition
    account = (site.account or default_account.strip()).lower()
    mine = _association(table_rows(associations), config, account, partition)
    rows = [*_qoses_in_order(table_rows(qoses), site.qos, mine, partition), mine]

    def first(*columns: str) -> str:
        return next((row[c] for row in rows for c in columns if row.get(c)), "")

    limits = UserLimits(
        _count(first("MaxSubmitPU", "MaxSubmit")),
        _count(first("MaxJobsPU", "MaxJobs")),
        _duration(first("MaxWall")),
    )
    of_the_group = UserLimits(_count(mine.get("GrpSubmit", "")), _count(mine.get("GrpJobs", "")))
    return limits & of_the_group & of_the_partition


def _association(rows: list[Row], config: str, account: str, partition: Row) -> Row:
    """The user's record with an account on this cluster. One for the partition comes first."""
    cluster = "".join(re.findall(r"ClusterName += (\S+)", config))
    fitting = (
        row
        for row in rows
        if (row["Cluster"], row["Account"]) == (cluster, account)
        and row["Partition"] in ("", partition.get("PartitionName"))
    )
    return max(fitting, key=lambda row: row["Partition"], default={})


def _qoses_in_order(rows: list[Row], chosen: str | None, mine: Row, partition: Row) -> list[Row]:
    """The partition's QOS and the job's. The first that sets a limit decides it."""
    allowed = mine.get("QOS", "")
    name = chosen or mine.get("Def QOS") or ("normal" if "," in allowed else allowed)
    by_name = {row["Name"]: row for row in rows}
    jobs, partitions = by_name.get(name.lower(), {}), by_name.get(partition.get("QoS", ""), {})
    return [jobs, partitions] if "OverPartQOS" in jobs.get("Flags", "") else [partitions, jobs]


def _count(text: str) -> int | None:
    return int(text) if text.isdigit() else None


def _duration(text: str) -> int | None:
    return round(seconds(text) or 0) or None


def reservations(reply: str) -> list[Reservation]:
    """The reservations that the user may see."""
    return [
        Reservation(
            name=each["ReservationName"],
            start=each["StartTime"],
            end=each["EndTime"],
            nodes=each["Nodes"],
            is_active=each.get("State") == "ACTIVE",
            for_whom=_for_whom(each.get(key, "") for key in ("Users", "Groups", "Accounts")),
        )
        for each in records(reply)
        if "ReservationName" in each
    ]


def _for_whom(lists: Iterable[str]) -> str:
    return ",".join(names for names in lists if names not in ("", "(null)"))
