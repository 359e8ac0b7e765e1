"""The stand-in for srun, which gives a step its share of the job.

It follows Slurm 22.05, whose steps do not inherit the job's --cpus-per-task. A script that works
there works on later releases too.
"""

import math
from collections import Counter

from labkit.exercises.exercise import CannotJudge, Mistake
from labkit.exercises.shell.allocation import Allocation, expand_hosts, spread
from labkit.exercises.shell.launching import MOST_TASKS, launch
from labkit.exercises.shell.observations import Step
from labkit.exercises.shell.scene import Failure, Scene
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.schedulers.slurm.srun_command import Srun, parse_srun

# The variables that srun reads in place of options that it is not given.
_INHERITED = {
    "SLURM_NTASKS": "ntasks",
    "SLURM_NTASKS_PER_NODE": "ntasks-per-node",
    "SRUN_CPUS_PER_TASK": "cpus-per-task",
    "SLURM_EXPORT_ENV": "export",
    "SLURM_MPI_TYPE": "mpi",
}
_NO_STEP = "srun: error: Unable to create step:"


def srun(call: Call, scene: Scene) -> Reply:
    """Start a step in the job. On the login node, srun makes a job of its own first."""
    known = {option: call.environment.get(name) for name, option in _INHERITED.items()}
    inherited = [f"--{option}={value}" for option, value in known.items() if value]
    given = parse_srun([*inherited, *call.arguments])
    if given.problems:
        raise Failure(f"srun: error: {given.problems[0].message}")
    if given.options.keys() & {"help", "usage", "version", "test-only"}:
        return 0
    if not given.command:
        raise Failure("srun: fatal: No command given to execute.")
    if unknown := given.options.keys() & {"multi-prog", "het-group", "relative", "task-prolog"}:
        raise CannotJudge(f"The check's stand-in for srun does not know `--{min(unknown)}`.")
    job = scene.allocation or Allocation(given.request, given.options)
    step = Step("srun", given.command, given.options, _nodes(given, job, scene), job)
    step.cpus = _cpus(given, job, tasks=max(Counter(step.nodes).values()))
    step.memory_bytes = _memory(given, job, step.cpus)
    step.gpus = _gpus(given, job)
    while scene.allocation and not _has_room(step, job, scene):
        yield lambda: _has_room(step, job, scene)
    added, unset = _exported(given, call)
    own_job = {} if scene.allocation else job.variables(job_id=1)
    return (yield from launch(step, call, scene, own_job | added, unset))


def _nodes(given: Srun, job: Allocation, scene: Scene) -> list[str]:
    """The node of each task."""
    nodes = expand_hosts(given.options.get("nodelist", "")) or job.nodes
    count = given.request.nodes or len(nodes)
    tasks = int(given.options.get("ntasks") or count * int(given.options.get("ntasks-per-node", 1)))
    if tasks > MOST_TASKS:
        raise Mistake(f"One `srun` would start {tasks} tasks, far more than this exercise needs.")
    if scene.allocation and (count > job.node_count or not set(nodes) <= set(job.nodes)):
        raise Failure(f"{_NO_STEP} Requested node configuration is not available")
    return spread(tasks, nodes[: min(count, tasks)])


def _cpus(given: Srun, job: Allocation, tasks: int) -> int:
    """A step gets all of the job's CPUs on its node, unless an option asks for an exact share."""
    needed, options = tasks * given.request.cpus_per_task, given.options
    if needed > job.cpus and "overcommit" not in options:
        raise Failure(f"{_NO_STEP} More processors requested than permitted")
    is_exact = options.keys() & {"exact", "exclusive", "cpus-per-task"} and "whole" not in options
    return min(needed, job.cpus) if is_exact else job.cpus


def _memory(given: Srun, job: Allocation, cpus: int) -> int:
    """A step that says nothing of memory asks for it in the same words as its job."""
    request = given.request if given.options.keys() & {"mem", "mem-per-cpu"} else job.request
    memory = request.memory_bytes or (request.memory_per_cpu_bytes or 0) * cpus
    if 0 < job.memory_bytes < memory:
        raise Failure(f"{_NO_STEP} Memory required by task is not available")
    return memory


def _gpus(given: Srun, job: Allocation) -> int:
    """A step sees all of the job's GPUs on its node, unless it asks for a number of its own."""
    asked = math.ceil(given.request.gpus / (job.node_count if "gpus" in given.options else 1))
    if asked > job.gpus or given.request.shards > job.request.shards:
        raise Failure(f"{_NO_STEP} Invalid generic resource (gres) specification")
    if given.options.get("gres", "").lower() == "none":
        return 0
    return asked if asked and "gpus-per-task" not in given.options else job.visible_gpus


def _has_room(step: Step, job: Allocation, scene: Scene) -> bool:
    """Whether the running steps have left enough CPUs and memory for this one."""
    others = [other for other in scene.busy.values() if "overlap" not in other.options]
    for node in () if "overlap" in step.options else step.nodes:
        there = [step, *(other for other in others if node in other.nodes)]
        if sum(each.cpus for each in there) > job.cpus:
            return False
        if sum(each.memory_bytes for each in there) > (job.memory_bytes or math.inf):
            return False
    return True


def _exported(given: Srun, call: Call) -> tuple[dict[str, str], list[str]]:
    """The variables that srun adds for its tasks, and those that --export keeps from them."""
    items = [item.partition("=") for item in given.options.get("export", "ALL").split(",")]
    added = {name: value for name, equals, value in items if equals}
    if "cpus-per-task" in given.options:
        added["SLURM_CPUS_PER_TASK"] = str(given.request.cpus_per_task)
    listed = [name for name, _, _ in items]
    if "ALL" in map(str.upper, listed):
        return added, []
    others = [name for name in call.environment if not name.startswith(("SLURM", "CUDA_"))]
    return added, [name for name in others if name not in listed]
