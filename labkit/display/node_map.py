"""The nodes of each partition, with what a new job could have on them now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from labkit.display import cards
from labkit.model.records import NodeLoad
from labkit.model.units import GIB
from labkit.text import counted, text_bar

MOST_NODES_SHOWN = 24  # of a partition; the freest come first


@dataclass(frozen=True)
class NodeMap(cards.Shown):
    """A picture of the nodes, with a bar for each of their resources."""

    loads: Sequence[NodeLoad]
    gpu_warning: str
    command: str  # the one that gave the figures

    def _partitions(self) -> list[tuple[str, list[NodeLoad]]]:
        """Each partition's heading, with the nodes to show under it."""
        partitions = defaultdict(list)
        for load in self.loads:
            partitions[load.partition].append(load)
        return [(_heading(name, loads), _freest(loads)) for name, loads in partitions.items()]

    @property
    def _footnote(self) -> str:
        return self.gpu_warning if self.loads else "This site does not show its nodes to users."

    def __str__(self) -> str:
        lines = [f"$ {self.command}"]
        for heading, loads in self._partitions():
            lines.append(heading)
            for load in loads:
                lines.append(f"  {load.node.name} ({load.node.state})")
                lines += [f"    {a:7}{text_bar(share)} {words}" for a, share, words in _bars(load)]
        return "\n".join([*lines, self._footnote]).rstrip()

    def html(self) -> str:
        parts = [cards.commands_run([self.command])]
        for heading, loads in self._partitions():
            tiles = "".join(map(_tile, loads))
            parts.append(f"<div><b>{escape(heading)}</b></div>")
            parts.append(f'<div style="display:flex; flex-wrap:wrap; gap:0 12px">{tiles}</div>')
        return f'<div style="line-height:1.5">{"".join(parts)}{escape(self._footnote)}</div>'


def _freest(loads: list[NodeLoad]) -> list[NodeLoad]:
    if len(loads) <= MOST_NODES_SHOWN:  # in a small map, each node keeps its place
        return loads
    by_room = sorted(loads, key=lambda load: (load.free_gpus, load.free_cpus), reverse=True)
    return by_room[:MOST_NODES_SHOWN]


def _heading(partition: str, loads: list[NodeLoad]) -> str:
    free = [counted(sum(load.free_cpus for load in loads), "CPU")]
    if any(load.node.gpus for load in loads):
        free.append(counted(sum(load.free_gpus for load in loads), "GPU"))
    cut = f" The freest {MOST_NODES_SHOWN} are shown." if len(loads) > MOST_NODES_SHOWN else ""
    name = partition.replace("*", " (the default)")
    heading = f"Partition {name}: {counted(len(loads), 'node')}, with {' and '.join(free)} free."
    if any(load.node.state == "reserved" for load in loads):
        heading += " A reserved node takes only the jobs of its reservation."
    return heading + cut


def _bars(load: NodeLoad) -> list[tuple[str, float, str]]:
    """For each of a node's resources: a label, the share in use, and what is free in words."""
    node = load.node
    amounts = [
        ("CPUs", load.free_cpus, node.cpus, ""),
        (
            "Memory",
            round(load.free_memory_bytes / GIB, 1),
            round(node.memory_bytes / GIB, 1),
            " GiB",
        ),
        ("GPUs", load.free_gpus, node.gpus, ""),
        ("Shards", load.free_shards, node.shards, ""),
    ]
    return [
        (label, 1 - free / total, f"{free:g} of {total:g}{unit} free")
        for label, free, total, unit in amounts
        if total
    ]


def _tile(load: NodeLoad) -> str:
    colour = cards.GREEN if load.free_cpus else cards.BLUE if load.node.in_service else cards.RED
    name = f"<div><b>{escape(load.node.name)}</b> {escape(load.node.state)}</div>"
    bars = (cards.labelled_bar(*bar, width=70) for bar in _bars(load))
    return f'<div style="flex:0 0 300px">{cards.card(colour, name, *bars)}</div>'
