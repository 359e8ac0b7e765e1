"""Count a job's tasks, CPUs and GPUs as PBS does, and list the variables that it leaves unset."""

from labkit.advice.check.grant import Grant, Wording
from labkit.model.script import Script

WORDING = Wording(
    scheduler="PBS",
    submit_folder="PBS_O_WORKDIR",
    index="PBS_ARRAY_INDEX",
    launcher="mpirun",
    ask_for_gpu="Add :ngpus=1 to the chunk, as in select=1:ncpus=1:ngpus=1.",
    ask_for_cpus="select=1:ncpus={}",
    match_threads="Use $NCPUS, and set that with ncpus= in the chunk.",
    match_ranks="Ask for the ranks with ncpus= and mpiprocs= in the chunk, and leave out -n.",
)


def grant_for(script: Script) -> Grant:
    """What PBS gives a job with these directives. Each chunk counts as a node."""
    request, options = script.request, script.options
    nodes, tasks = request.nodes or 1, request.tasks or 1
    chunk = options.get("select") or options.get("nodes", "")
    named = dict(part.partition("=")[::2] for part in chunk.lower().split(":"))
    # A chunk that does not name its CPUs gets the site's default, which may be a whole node.
    cpus = named.get("ncpus") or named.get("ppn") or options.get("ncpus", "")
    is_whole = "excl" in options.get("place", "") or "+" in chunk or "cpp" in named
    on_a_node = int(cpus) if cpus.isdecimal() and len(cpus) < 10 and not is_whole else None
    has_gpus = "gpu" in chunk.lower() or any("gpu" in name for name in options)
    return Grant(
        wording=WORDING,
        nodes=nodes,
        most_nodes=nodes,
        tasks=tasks,
        cpus=on_a_node and on_a_node * nodes,
        cpus_on_a_node=on_a_node,
        gpus_on_a_node=request.gpus or (0 if on_a_node and not has_gpus else None),
        names_tasks="mpiprocs" in named,
        line=None,
        values={},
        unset=_unset(script),
    )


def _unset(script: Script) -> dict[str, str]:
    if script.request.array:
        return {"PBS_ARRAYID": "That is Torque's name. Use $PBS_ARRAY_INDEX."}
    return dict.fromkeys(["PBS_ARRAY_INDEX", "PBS_ARRAY_ID"], "Add a line such as #PBS -J 0-9.")
