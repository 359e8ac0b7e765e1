"""Count a job's tasks, CPUs and GPUs as Slurm does, and list the variables that it leaves unset."""

import math
import re

from labkit.advice.check.for_slurm.srun_mistakes import refusal_of
from labkit.advice.check.grant import Grant, Wording
from labkit.advice.check.in_commands.launches import Step, mpirun_step
from labkit.advice.check.in_commands.real_work import Work, number
from labkit.model.script import Script
from labkit.schedulers.slurm.gres import count_gres
from labkit.schedulers.slurm.srun_command import Srun, parse_srun

WORDING = Wording(
    scheduler="Slurm",
    submit_folder="SLURM_SUBMIT_DIR",
    index="SLURM_ARRAY_TASK_ID",
    launcher="srun",
    ask_for_gpu="Add #SBATCH --gres=gpu:1.",
    ask_for_cpus="--nodes=1 --ntasks=1 --cpus-per-task={}",
    match_threads="Use $SLURM_CPUS_PER_TASK, and set that with #SBATCH --cpus-per-task.",
    match_ranks="Leave the number to #SBATCH --ntasks: the launcher reads it from Slurm.",
)

# With these options, the numbers of tasks and CPUs depend on how the nodes are built.
_BY_HARDWARE = {"sockets-per-node", "cores-per-socket", "threads-per-core", "extra-node-info"}
_BY_HARDWARE |= {"ntasks-per-socket", "tres-per-task", "distribution"}
_NAME_TASKS = {"ntasks", "ntasks-per-node", "ntasks-per-gpu", "gpus-per-task"}
# Each of these variables exists only if the option is given.
_ECHOED = "cpus-per-task cpus-per-gpu ntasks-per-node gpus gpus-per-node gpus-per-task mem-per-gpu"
_OF_AN_ARRAY = "JOB_ID TASK_ID TASK_COUNT TASK_MIN TASK_MAX TASK_STEP"
_OF_PBS = {
    "PBS_O_WORKDIR": "Remove it: a Slurm job starts where it was submitted.",
    "PBS_JOBID": "Use $SLURM_JOB_ID.",
    "PBS_JOBNAME": "Use $SLURM_JOB_NAME.",
    "PBS_ARRAY_INDEX": "Use $SLURM_ARRAY_TASK_ID.",
    "PBS_ARRAYID": "Use $SLURM_ARRAY_TASK_ID.",
    "PBS_NODEFILE": "Start the program with srun, which knows the nodes.",
}


def grant_for(script: Script) -> Grant:
    """What Slurm gives a job with these directives."""
    nodes, most_nodes, tasks = _nodes_and_tasks(script)
    # Slurm need not spread tasks evenly: 4 tasks on 2 nodes may be 3 and 1.
    on_a_node = _count(script, "ntasks-per-node") or tasks - nodes + 1
    on_a_node = min(on_a_node, tasks) if most_nodes == 1 else on_a_node
    gpus = _gpus_on_a_node(script, nodes, on_a_node)
    cpus, cpus_on_a_node = _cpus(script, most_nodes, tasks, on_a_node, gpus)
    return Grant(
        wording=WORDING,
        nodes=nodes,
        most_nodes=most_nodes,
        tasks=tasks,
        cpus=cpus,
        cpus_on_a_node=cpus_on_a_node,
        gpus_on_a_node=gpus,
        names_tasks=True,
        line=script.line_of("ntasks", "ntasks-per-node", "nodes"),
        values=_values(script, nodes, most_nodes, tasks, cpus),
        unset=_unset(script),
    )


def _count(script: Script, option: str) -> int:
    """The number that an option gives, or 0. A GPU's type may come before it."""
    return number(script.options.get(option, "").rpartition(":")[2]) or 0


def _cpus(
    script: Script, most_nodes: int | None, tasks: int, on_a_node: int, gpus: int | None
) -> tuple[int | None, int | None]:
    """The most CPUs that the job can get, in all and on one node."""
    options, each = script.options, script.request.cpus_per_task
    takes_whole_nodes = options.get("exclusive", "user") not in ("user", "mcs")
    is_open = "overcommit" in options or options.keys() >= {"ntasks", "ntasks-per-gpu"}
    if not most_nodes or takes_whole_nodes or is_open or _by_hardware(script):
        return None, None
    by_node = max(_count(script, "mincpus"), _count(script, "cpus-per-gpu") * (gpus or 0))
    most = max(on_a_node * each, by_node)
    if "ntasks-per-node" in options:
        return most * most_nodes, most
    return max(tasks * each, most_nodes * max(by_node, each)), most


def _by_hardware(script: Script) -> bool:
    named = script.options.keys() & _BY_HARDWARE
    is_plain = "arbitrary" not in script.options.get("distribution", "")
    return bool(named - {"distribution"} if is_plain else named)


def _nodes_and_tasks(script: Script) -> tuple[int, int | None, int]:
    """The fewest and the most nodes that the job can get, and its number of tasks."""
    tasks, per_node = _count(script, "ntasks"), _count(script, "ntasks-per-node")
    nodes = script.request.nodes or (math.ceil(tasks / per_node) if per_node else 0) or 1
    gpus = _count(script, "gpus") or (script.request.gpus or 1) * nodes
    if not tasks and (per_task := _count(script, "gpus-per-task")):
        tasks = _count(script, "gpus") // per_task
    named = tasks or gpus * _count(script, "ntasks-per-gpu")
    asked = script.options.get("nodes", "")
    if asked:
        most = number(re.split("[-,]", asked.partition(":")[0])[-1])
    else:
        spreads = script.options.keys() & {"nodelist", "nodefile"}
        most = named or (None if spreads else _count(script, "gpus") or 1)
    if named:  # a task stays on one node, so Slurm drops the nodes that would get none
        nodes, most = min(nodes, named), most and min(most, named)
    return nodes, most, named or nodes * (per_node or 1)


def wants_gpu(script: Script) -> bool:
    """Whether the script asks for a GPU in any way. --exclusive includes the node's GPUs."""
    return _gpus_on_a_node(script, 1, 1) != 0


def _gpus_on_a_node(script: Script, nodes: int, tasks_on_a_node: int) -> int | None:
    options = script.options
    if by_node := _count(script, "gpus-per-node") or count_gres(options.get("gres", ""), "gpu"):
        return by_node
    if in_all := _count(script, "gpus"):
        return max(1, in_all - nodes + 1)
    if by_task := _count(script, "gpus-per-task"):
        return by_task * tasks_on_a_node
    other_ways = options.keys() & {
        "exclusive",
        "gpus-per-socket",
        "ntasks-per-gpu",
        "tres-per-task",
    }
    is_named = script.request.gpus or re.search("mps|mig", options.get("gres", ""))
    return 1 if script.request.shards else None if other_ways or is_named else 0


def _values(
    script: Script, nodes: int, most_nodes: int | None, tasks: int, cpus: int | None
) -> dict[str, int]:
    values = {_variable(name): _count(script, name) for name in _ECHOED.split()[:3]}
    if nodes == most_nodes:
        values |= dict.fromkeys(["SLURM_NNODES", "SLURM_JOB_NUM_NODES"], nodes)
    named = script.options.keys() & _NAME_TASKS
    is_fixed = "ntasks" in named or (nodes == most_nodes and named)
    if is_fixed and not named >= {"ntasks", "ntasks-per-gpu"}:  # of which srun takes the second
        values |= dict.fromkeys(["SLURM_NTASKS", "SLURM_NPROCS"], tasks)
    is_even = nodes == most_nodes and (nodes == 1 or "ntasks-per-node" in named)
    if cpus and is_even and "mincpus" not in script.options:
        values["SLURM_CPUS_ON_NODE"] = cpus // nodes
    return {name: value for name, value in values.items() if value}


def _variable(option: str) -> str:
    return f"SLURM_{option.upper().replace('-', '_')}"


def _unset(script: Script) -> dict[str, str]:
    given = set(script.options)
    if "tres-per-task" in given:  # a newer way to write these two
        given |= {"cpus-per-task", "gpus-per-task"}
    unset = {_variable(name): f"Add #SBATCH --{name}=N." for name in set(_ECHOED.split()) - given}
    if not given & _NAME_TASKS and not _by_hardware(script):
        unset |= dict.fromkeys(["SLURM_NTASKS", "SLURM_NPROCS"], "Add #SBATCH --ntasks=N.")
    if "array" not in given:
        fix = "Add a line such as #SBATCH --array=0-9."
        unset |= {f"SLURM_ARRAY_{name}": fix for name in _OF_AN_ARRAY.split()}
    if not wants_gpu(script):
        unset |= dict.fromkeys(["SLURM_GPUS_ON_NODE", "SLURM_JOB_GPUS"], WORDING.ask_for_gpu)
    # With neither option, the site's default decides which of the two is set.
    if "mem" in given:
        unset["SLURM_MEM_PER_CPU"] = "With --mem, use $SLURM_MEM_PER_NODE."
    if "mem-per-cpu" in given:
        unset["SLURM_MEM_PER_NODE"] = "With --mem-per-cpu, use $SLURM_MEM_PER_CPU."
    return unset | _OF_PBS


def step_of(work: Work, grant: Grant) -> Step:
    """What a launcher starts. srun takes the job's count of tasks unless it has one of its own."""
    if work.program != "srun":
        return mpirun_step(work, grant)
    srun = parse_srun(work.arguments)
    request, options = srun.request, srun.options
    hidden = "$" in "".join(srun.command[:1]) and srun.command[1:2] != []  # as in srun $OPTIONS ./a
    if (refusal := refusal_of(srun, work.arguments, grant)) or srun.problems:
        return Step(None, refusal=refusal)
    if ":" in work.arguments or options.keys() & {"multi-prog", "jobid"}:
        return Step(None)
    copies = number(options.get("ntasks", ""))
    if copies is None and not hidden and not options.keys() & {"ntasks-per-gpu", "nodelist"}:
        copies = _inherited_tasks(srun, grant)
    nodes = None if "-" in options.get("nodes", "") else request.nodes
    return Step(
        copies,
        nodes=min(nodes, copies) if nodes and copies else None,  # srun drops those with no task
        cpus_each=request.cpus_per_task if "cpus-per-task" in options else None,
        may_overfill="overcommit" in options,
    )


def _inherited_tasks(srun: Srun, grant: Grant) -> int | None:
    """The tasks of an srun with no -n: those of the job, or else one on each node."""
    per_node = number(srun.options.get("ntasks-per-node", ""))
    if "SLURM_NTASKS" in grant.unset:
        nodes = srun.request.nodes or grant.values.get("SLURM_NNODES")
        if "cpus-per-task" in srun.options and not per_node:
            fitting = grant.cpus and grant.cpus // srun.request.cpus_per_task
            return None if fitting is None or fitting > grant.tasks else nodes  # srun fills them
        return nodes and nodes * (per_node or 1)
    # Slurm's releases differ on whether the step's --ntasks-per-node beats the job's tasks.
    return None if per_node else grant.values.get("SLURM_NTASKS")
