"""Find a scheduler by the name that a site file gives it."""

import importlib

from labkit.errors import BadInput
from labkit.schedulers.interface import Scheduler

NAMES = ("slurm", "pbs")


def scheduler_named(name: str) -> Scheduler:
    """The scheduler called "slurm" or "pbs". Only that one's code is loaded."""
    if name not in NAMES:
        raise BadInput(f"There is no scheduler {name!r}. Choose {' or '.join(NAMES)}.")
    module = importlib.import_module(f"labkit.schedulers.{name}.{name}_scheduler")
    scheduler: Scheduler = module.SCHEDULER
    return scheduler
