"""What a job is given, in terms that hold for every scheduler.

The checks of a script's commands know only this, so each of them serves both Slurm and PBS.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """A scheduler's own names, and its way to ask for things, for use in a fix."""

    scheduler: str
    submit_folder: str  # the variable that holds the folder from which the job was submitted
    index: str  # the variable that holds an array's index
    launcher: str
    ask_for_gpu: str
    ask_for_cpus: str  # with {} for their number
    match_threads: str
    match_ranks: str


@dataclass(frozen=True)
class Grant:
    """A job's tasks, CPUs, GPUs and variables.

    Where the request leaves the scheduler a choice, CPUs and GPUs are the most that it could give,
    so that a command that needs more is surely wrong. None means that the request sets no bound.
    """

    wording: Wording
    nodes: int  # at least
    most_nodes: int | None
    tasks: int
    cpus: int | None  # on all nodes together
    cpus_on_a_node: int | None
    gpus_on_a_node: int | None
    names_tasks: bool  # whether the script asks for tasks, and not only for CPUs
    line: int | None  # where to report idle ones, if not at the command that leaves them idle
    values: dict[str, int]  # the variables whose values follow from the request
    unset: dict[str, str]  # the variables that this job does not get, each with a fix
