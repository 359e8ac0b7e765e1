"""The nodes, CPUs and memory that Slurm would give a request, and the variables that say so."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from labkit.model import units
from labkit.model.script import Request

FIRST_NODE = 7  # not 1, and the first GPU is not 0, so that a value written by hand shows
FIRST_GPU = 3


def address_of(node: str) -> str:
    """The IP address of a node, such as node07."""
    return f"10.1.0.{node.removeprefix('node').lstrip('0')}"


def expand_hosts(short_form: str) -> list[str]:
    """Write out a list of nodes: node[07-08],gpu1 is node07, node08 and gpu1."""
    hosts = []
    for name, ranges in re.findall(r"([^,\s\[]+)(?:\[([0-9,-]+)\])?", short_form):
        for first, last in re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", ranges):
            numbers = range(int(first), int(last or first) + 1)[:100]
            hosts += [f"{name}{number:0{len(first)}}" for number in numbers]
        hosts += [] if ranges else [name]
    return hosts


def spread(tasks: int, nodes: list[str], most_on_a_node: int = 0) -> list[str]:
    """The node of each task. Neighbours share a node, as in Slurm's block distribution."""
    if most_on_a_node:
        return [nodes[min(task // most_on_a_node, len(nodes) - 1)] for task in range(tasks)]
    return [nodes[task * len(nodes) // tasks] for task in range(tasks)]


@dataclass(frozen=True)
class Allocation:
    """What one job is given. CPUs, memory and GPUs are counted on each node."""

    request: Request
    options: dict[str, str]

    def number(self, option: str) -> int:
        """The value of an option that is a count, or 0 if the job does not have it."""
        return int(self.options.get(option, 0))

    @property
    def node_count(self) -> int:
        on_a_node = self.number("ntasks-per-node") or math.inf
        return self.request.nodes or math.ceil((self.request.tasks or 1) / on_a_node) or 1

    @property
    def nodes(self) -> list[str]:
        return [f"node{FIRST_NODE + number:02}" for number in range(self.node_count)]

    @property
    def tasks(self) -> int:
        return self.request.tasks or self.node_count

    @property
    def tasks_on_a_node(self) -> int:
        return math.ceil(self.tasks / self.node_count)

    @property
    def gpus(self) -> int:
        if "gpus-per-node" not in self.options and "gpus" in self.options:
            return math.ceil(self.request.gpus / self.node_count)
        by_task = "gpus-per-node" not in self.options and "gpus-per-task" in self.options
        return self.request.gpus * (self.tasks_on_a_node if by_task else 1)

    @property
    def visible_gpus(self) -> int:
        """The GPUs that the job sees on a node. Its shards all lie on one."""
        return self.gpus or min(self.request.shards, 1)

    @property
    def cpus(self) -> int:
        by_task = self.tasks_on_a_node * self.request.cpus_per_task
        return max(by_task, self.gpus * self.number("cpus-per-gpu"), self.number("mincpus"))

    @property
    def memory_bytes(self) -> int:
        """This is 0 if the job does not say, or asks for all that there is."""
        by_gpu = units.parse_memory(self.options.get("mem-per-gpu", "0").lstrip(" +")) * self.gpus
        by_cpu = (self.request.memory_per_cpu_bytes or 0) * self.cpus
        return self.request.memory_bytes or by_cpu or by_gpu

    def variables(self, job_id: int) -> dict[str, str]:
        """The SLURM_ variables of the batch script. As in Slurm, some exist only if asked for."""
        request, first, last = self.request, self.nodes[0], self.nodes[-1]
        node_list = first if first == last else f"node[{first[4:]}-{last[4:]}]"
        tasks = list(Counter(spread(self.tasks, self.nodes)).values())
        values = {
            "JOB_ID JOBID": job_id,
            "JOB_NAME": request.name or "job.sh",
            "JOB_PARTITION": request.partition or "main",
            "JOB_USER": "student",
            "CLUSTER_NAME": "cluster",
            "SUBMIT_HOST": "login",
            "JOB_NODELIST NODELIST": node_list,
            "JOB_NUM_NODES NNODES": self.node_count,
            "NTASKS NPROCS": request.tasks,
            "NTASKS_PER_NODE": self.options.get("ntasks-per-node"),
            "TASKS_PER_NODE": _repeated(tasks),
            "CPUS_PER_TASK": self.options.get("cpus-per-task") and request.cpus_per_task,
            "CPUS_ON_NODE": self.cpus,
            "JOB_CPUS_PER_NODE": _repeated([self.cpus] * self.node_count),
            "MEM_PER_NODE": request.memory_bytes and request.memory_bytes // units.MIB,
            "MEM_PER_CPU": request.memory_per_cpu_bytes
            and request.memory_per_cpu_bytes // units.MIB,
            "GPUS": self.options.get("gpus"),
            "GPUS_PER_NODE": self.options.get("gpus-per-node"),
            "GPUS_ON_NODE": self.gpus or None,
            "EXPORT_ENV": self.options.get("export"),
            "PROCID LOCALID NODEID": 0,
        }
        found = {
            f"SLURM_{name}": str(value)
            for names, value in values.items()
            for name in names.split()
            if value is not None
        }
        if gpus := range(FIRST_GPU, FIRST_GPU + self.visible_gpus):
            found["CUDA_VISIBLE_DEVICES"] = found["SLURM_JOB_GPUS"] = ",".join(map(str, gpus))
        return found | {"SLURMD_NODENAME": first}


def _repeated(counts: list[int]) -> str:
    """Write a count for each node as Slurm does, such as 2(x3),1."""
    runs = [(count, len(list(same))) for count, same in groupby(counts)]
    return ",".join(f"{count}(x{times})" if times > 1 else str(count) for count, times in runs)
