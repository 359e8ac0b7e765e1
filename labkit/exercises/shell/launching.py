"""Start a copy of a command for each task of a step. srun's and mpirun's stand-ins both do this."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from labkit.exercises.shell.allocation import address_of
from labkit.exercises.shell.observations import Step
from labkit.exercises.shell.scene import Failure, Scene, with_variables
from labkit.exercises.shell.supervisor import Call, Reply

MOST_TASKS = 64
_WAIT_FOR_TASKS = """
_worst=0
for _task in "${_tasks[@]}"; do wait $_task 2>&- || _worst=$(($? > _worst ? $? : _worst)); done
(exit $_worst)
"""


def launch(
    step: Step, call: Call, scene: Scene, added: dict[str, str], unset: Sequence[str] = ()
) -> Reply:
    """Run the step's tasks side by side, and end with the highest of their exit codes."""
    command = shlex.join([_find_program(step.command[0], call), *step.command[1:]])
    lines = [f"cd -- {shlex.quote(step.options['chdir'])}"] if "chdir" in step.options else []
    for rank in range(len(step.nodes)):
        variables = added | _task_variables(step, rank, len(scene.run.steps), scene.node_of(call))
        lines.append(f"{with_variables(variables, unset)} {command} <&0 9<&- & _tasks+=($!)")
    scene.run.steps.append(step)
    scene.busy[call.pid] = step
    try:
        with scene.on_host(step.nodes[0]):
            return (yield "\n".join([*lines, _WAIT_FOR_TASKS]))
    finally:
        del scene.busy[call.pid]


def _find_program(name: str, call: Call) -> str:
    """Find a program as a launcher does: on PATH, and then in the current folder."""
    folders = [] if "/" in name else call.environment.get("PATH", "").split(":")
    for folder in (*folders, "."):
        if path := shutil.which(Path(call.folder, folder, name)):
            return str(path)
    raise Failure(f"{call.name}: error: execve(): {name}: No such file or directory", 2)


def _task_variables(step: Step, rank: int, number: int, launched_from: str) -> dict[str, str]:
    node, nodes = step.nodes[rank], list(dict.fromkeys(step.nodes))
    values = {
        "SLURM_STEP_ID": number,
        "SLURM_PROCID": rank,
        "SLURM_LOCALID": step.nodes[:rank].count(node),
        "SLURM_NODEID": nodes.index(node),
        "SLURM_NTASKS": len(step.nodes),
        "SLURM_STEP_NODELIST": ",".join(nodes),
        "SLURM_LAUNCH_NODE_IPADDR": address_of(launched_from),
        "SLURMD_NODENAME": node,
        "LABKIT_NODE": node,
    }
    return {name: str(value) for name, value in values.items()}
