"""Draft a site file by asking the cluster, and change one key of an existing one."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from labkit.cluster import Cluster
from labkit.connection import connection_to
from labkit.errors import BadInput, SiteUnreachable
from labkit.files.whole_writes import write_whole
from labkit.model.records import Hardware, Partition
from labkit.model.site import Site
from labkit.schedulers.interface import scheduler_named
from labkit.site_setup.install import USUAL_FOLDER

Entry = tuple[str, Any, str]  # key, value, comment. A value of None is left for the instructor.

_EXAMPLES = {"setup": ["module load python"], "account": "course", "gpu": "gpu"}


def draft_site(way_in: Site) -> str:
    """`way_in` needs only say how to get there."""
    site = _with_its_scheduler(way_in)
    cluster = Cluster(site.model_copy(update={"work_folder": "."}))
    hardware = cluster.hardware()
    keys = site.model_dump(
        include={"host", "ssh_config", "ssh_options", "path"}, exclude_defaults=True
    )
    top: list[Entry] = [
        ("version", 1, "of this file's format"),
        ("scheduler", site.scheduler, cluster.ask(cluster.scheduler.version_command).strip()),
        *((key, value, "") for key, value in keys.items()),
        ("setup", None, "lines to run before each job"),
        ("environment", USUAL_FOLDER, "`labkit site install` builds it"),
        *(_about_slurm(cluster, hardware) if site.scheduler == "slurm" else []),
    ]
    heading = "# Drafted by `labkit site init`. Check each line, and then run: labkit doctor"
    return "\n".join(
        [heading, *map(_line, top), "", "[partitions]", *map(_line, _roles(hardware)), ""]
    )


def _with_its_scheduler(site: Site) -> Site:
    for scheduler in ("slurm", "pbs"):
        program = scheduler_named(scheduler).program
        guess = site.model_copy(update={"scheduler": scheduler})
        if found := connection_to(guess).run(f"type -P {program}", "/", timeout=120).stdout.strip():
            # With its folder on record, no call needs a slow login shell to find it.
            folder = str(Path(found).parent)
            is_usual = folder in ("/bin", "/usr/bin", "/usr/local/bin", *site.path)
            return guess.model_copy(update={"path": site.path + (() if is_usual else (folder,))})
    raise SiteUnreachable(
        f"Neither sbatch nor qsub was found on {site.host or 'this machine'}. Name the cluster's "
        "login node, as in: labkit site init login.example.org"
    )


def _about_slurm(cluster: Cluster, hardware: Hardware) -> Iterator[Entry]:
    settings = cluster.ask(cluster.scheduler.settings_command)
    ask = 'sacctmgr -nP show association user="$USER" format=account 2>/dev/null || true'
    accounts = sorted(set(cluster.ask(ask).split()))
    yield "account", accounts[0] if len(accounts) == 1 else None, f"yours: {_listed(accounts)}"
    if any(node.shards for node in hardware.nodes):
        yield "gpu_request", "gres", 'whole GPUs. For a class, "shard" shares them'
    # A partition's own default comes before the cluster's.
    cpu = next(name for role, name, _ in _roles(hardware) if role == "cpu")
    own = cluster.ask(f"scontrol show partition {shlex.quote(cpu)}") if cpu else ""
    default = re.search(r"DefMemPer(CPU|Node) *= ?([1-9][0-9]*)", own + settings)
    each = default[2] if default and default[1] == "CPU" else None
    takes_all = "select/linear" in settings or not default
    if takes_all:
        yield "whole_node_by_default", True, "a job that names no memory gets all of it"
    if each or takes_all:
        yield "memory_per_cpu", f"{each}M" if each else "1G", "for a job that names none"
    if re.search(r"MpiDefault += (none|\(null\))", settings):
        yield "mpi_launcher", "srun --mpi=pmi2", "for MPICH, which the environment brings"


def _roles(hardware: Hardware) -> Iterator[Entry]:
    def has_gpus(partition: Partition) -> bool:
        return partition.max_gpus != 0 and any(node.gpus or node.shards for node in partition.nodes)

    cpu = sorted(hardware.partitions, key=lambda p: (not p.is_default, has_gpus(p)))
    gpu = sorted(filter(has_gpus, cpu), key=lambda p: "gpu" not in p.name.lower())
    for role, fitting in (("cpu", cpu), ("gpu", gpu)):
        others = _listed([partition.name for partition in fitting[1:]])
        yield role, fitting[0].name if fitting else None, f"others: {others}"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) or "none"


def _line(entry: Entry) -> str:
    key, value, comment = entry
    shown = tomli_w.dumps({key: _EXAMPLES.get(key, "") if value is None else value})
    text = ("# " if value is None else "") + re.sub(r",?\n *(?=\])|(?<=\[)\n *", "", shown).strip()
    return f"{text:40} # {' '.join(comment.split())}" if comment else text


def set_environment(file: Path, folder: str) -> None:
    """The instructor's comments and order stay, so this edits the text, and checks the result."""
    before = file.read_text(encoding="utf-8-sig")
    line = tomli_w.dumps({"environment": folder})
    after, replaced = re.subn(r"(?m)^environment *=.*\n?", lambda _: line, before, count=1)
    if not replaced:
        after = re.sub(
            r"(?m)^version *=.*\n?", lambda v: f"{v[0].rstrip()}\n{line}", before, count=1
        )
    if tomllib.loads(after) != tomllib.loads(before) | {"environment": folder}:
        raise BadInput(f"Add this line at the top of {file}, and try again: {line.strip()}")
    write_whole(file.resolve(), after)
