"""The harness of exercise 04.1, which makes every computer look like the same large node."""

import os
from collections.abc import Callable
from typing import Any

CPUS = 192
VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS")


def on_a_large_node(function: Callable[..., Any], environment: dict[str, str]) -> Any:
    """Call the function while `os` describes a made-up node.

    An answer that asks the computer, instead of its argument, would otherwise be right or wrong
    depending on where it is checked.
    """
    made_up = {
        "cpu_count": lambda: CPUS,
        "process_cpu_count": lambda: CPUS,
        "sched_getaffinity": lambda _: set(range(CPUS)),
    }
    real = {name: vars(os)[name] for name in made_up if name in vars(os)}
    variables = {name: os.environ.get(name) for name in VARIABLES}
    os.environ.update(dict.fromkeys(VARIABLES, str(CPUS)))
    vars(os).update({name: made_up[name] for name in real})
    try:
        return function(environment)
    finally:
        vars(os).update(real)
        for name, value in variables.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
