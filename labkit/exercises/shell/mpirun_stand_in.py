"""The stand-in for mpirun and mpiexec."""

import re

from labkit.exercises.exercise import CannotJudge
from labkit.exercises.shell.allocation import spread
from labkit.exercises.shell.launching import MOST_TASKS, launch
from labkit.exercises.shell.observations import Step
from labkit.exercises.shell.scene import Failure, Scene
from labkit.exercises.shell.supervisor import Call, Reply
from labkit.schedulers.slurm.srun_command import SRUN

# Their options in MPICH and Open MPI, with the number of words that follow each.
_OPTIONS = {
    **dict.fromkeys(["l", "v", "verbose", "prepend-rank", "tag-output", "report-bindings"], 0),
    **dict.fromkeys(["oversubscribe", "genvall", "envall", "display-map", "use-hwthread-cpus"], 0),
    **dict.fromkeys(["n", "np", "c", "ppn", "N", "npernode", "x", "bind-to", "map-by"], 1),
    **dict.fromkeys(["rank-by", "launcher", "bootstrap"], 1),
    **dict.fromkeys(["genv", "env", "mca"], 2),
}


def mpirun(call: Call, scene: Scene) -> Reply:
    """Start a rank for each of the job's tasks, or as many as -n says."""
    options, command = _read(call)
    if not command:
        raise Failure(f"{call.name}: no executable provided")
    job = scene.allocation
    slots = spread(job.tasks, job.nodes) if job else ["login"]
    if on_a_node := _count(options, "ppn", "N", "npernode"):
        slots = [node for node in dict.fromkeys(slots) for _ in range(on_a_node)]
    ranks = _count(options, "n", "np", "c") or min(len(slots), MOST_TASKS)
    step = Step(call.name, command, {}, [slots[rank % len(slots)] for rank in range(ranks)], job)
    variables = [value for name, value in options if name in ("x", "env", "genv") and "=" in value]
    return (yield from launch(step, call, scene, dict(v.partition("=")[::2] for v in variables)))


def _read(call: Call) -> tuple[list[tuple[str, str]], list[str]]:
    """Split the arguments into options and a command. Two values are joined by an = sign."""
    options, words = [], list(call.arguments)
    while words and words[0].startswith("-"):
        name, equals, value = words.pop(0).lstrip("-").partition("=")
        if name not in _OPTIONS and name in SRUN.names:
            raise Failure(f"{call.name}: unrecognized argument {name}")
        if name not in _OPTIONS:
            raise CannotJudge(f"The check's {call.name} does not know `-{name}`. Use `srun`.")
        words[:0] = [value] if equals else []
        options.append((name, "=".join(words[: _OPTIONS[name]])))
        del words[: _OPTIONS[name]]
    return options, words


def _count(options: list[tuple[str, str]], *names: str) -> int:
    """The number that one of these options gives, or 0 if none is there."""
    value = next((value for name, value in options if name in names), "0")
    if not re.fullmatch("[0-9]{1,4}", value) or int(value) > MOST_TASKS:
        raise Failure(f"mpirun: cannot start '{value}' ranks")
    return int(value)
