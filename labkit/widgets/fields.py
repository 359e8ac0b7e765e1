"""The rows of the job form: a label, a box to type in, and a note or a reason beside it."""

import re
import shlex
from html import escape
from typing import Any

import ipywidgets

from labkit.display.cards import AMBER, RED, text_colour
from labkit.model import units
from labkit.model.limits import largest
from labkit.model.records import Partition

LABELS = {
    "name": "Job name",
    "partition": "Partition",
    "nodes": "Nodes",
    "tasks": "Tasks",
    "cpus_per_task": "CPUs per task",
    "memory": "Memory",
    "gpus": "GPUs",
    "shards": "GPU shards",
    "time": "Time limit",
    "mail": "Mail",
    "inputs": "Files to send",
    "command": "Command",
}
_PLACEHOLDERS = {"memory": "site's default", "mail": "optional", "inputs": "optional"}
_WIDE = ("name", "mail", "inputs", "command")


class Field:
    """One row of the form, for one of a Job's fields."""

    def __init__(self, name: str, partitions: list[str]) -> None:
        self.name = name
        if name == "partition":
            self.box = ipywidgets.Dropdown(options=partitions)
        elif name == "command":
            self.box = ipywidgets.Textarea(rows=2)
        else:
            # Text even for numbers: a number box would change a wrong value without a word.
            self.box = ipywidgets.Text(placeholder=_PLACEHOLDERS.get(name, ""))
        self.box.description = LABELS[name]
        self.box.style.description_width = "95px"
        self.box.layout.width = "360px" if name in _WIDE else "210px"
        self._note = ipywidgets.HTML()
        self.row = ipywidgets.Box([self.box, self._note], layout={"flex_flow": "row wrap"})
        self.row.add_class(f"labkit-{name}")

    def read(self) -> Any:
        """The box's text, as Job takes it."""
        text = self.box.value if self.name == "command" else self.box.value.strip()
        if self.name == "inputs":
            try:
                return shlex.split(text)
            except ValueError:
                raise ValueError('Close the quote. Write names as: a.py "my data.csv"') from None
        empty = {"memory": None, "mail": None, "gpus": 0, "shards": 0}
        return text or empty.get(self.name, "")

    def write(self, value: Any) -> None:
        """Put a Job's value in the box."""
        if self.name == "inputs" and value is not None:
            value = shlex.join([value] if isinstance(value, str) else map(str, value))
        self.box.value = "" if value is None else str(value)

    def annotate(self, note: str, problem: str | None) -> None:
        """Show the problem with the value in red, a doubt about it in amber, or the usual note."""
        colour, words = (RED, problem) if problem else (AMBER, self._doubt())
        if words:
            place = "line-height:1.3; max-width:260px; margin:0 0 4px 103px"
            style = f"color:{text_colour(colour)}; {place}"
            self._note.value = f'<div role="alert" style="{style}">{escape(words)}</div>'
        else:
            self._note.value = f'<span style="opacity:.65">{escape(note)}</span>' if note else ""
        self.row.layout.border_left = f"3px solid {colour if words else 'transparent'}"

    def _doubt(self) -> str:
        """A remark on a valid value that Slurm reads in a smaller unit than many people expect."""
        text = self.box.value.strip()
        if self.name == "memory" and text.isdigit() and len(text) < 3:
            return f"With no unit, this is {text}M, or {text} megabytes. Gigabytes need a G."
        if self.name == "time" and re.fullmatch("[0-9]+", text):
            return f"With no colon, this is in minutes: {units.format_time(int(text) * 60)}."
        if self.name == "time" and re.fullmatch("[0-9]+:[0-9]+", text):
            return f"This is minutes and seconds. For hours and minutes, write {text}:00."
        return ""


def limit_notes(partition: Partition) -> dict[str, str]:
    """What a partition allows, in a few words for each field."""

    def on_a_node(resource: str) -> str:
        most = largest(partition, resource)
        return f"up to {most} a node" if most else "none in this partition"

    time_limit = partition.max_time_seconds
    return {
        "partition": "Space opens the list",  # until then, JupyterLab takes the arrow keys
        "nodes": f"up to {partition.max_nodes}",
        "tasks": "copies to start",
        "cpus_per_task": on_a_node("cpus"),
        "memory": f"up to {units.format_memory(largest(partition, 'memory_bytes'))} a node",
        "gpus": on_a_node("gpus"),
        "shards": on_a_node("shards"),
        "time": f"up to {units.format_time(time_limit)}" if time_limit else "hh:mm:ss",
    }
