"""Help the ranks of an MPI program to find each other, wait for each other and fail together."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from labkit.errors import BackendUnavailable, BadInput
from labkit.montecarlo.work import number_in

# How many copies were started, as Open MPI's launcher, MPICH's and srun each say it. The order
# matters: inside a job, the first two use srun to start their own helpers.
LAUNCHER_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
LAUNCHER_RANKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")


def is_first_copy() -> bool:
    """Say whether the launcher started this process as rank 0. This works before MPI starts."""
    return next((os.environ[name] for name in LAUNCHER_RANKS if name in os.environ), "0") == "0"


def join_world() -> Any:
    """Return MPI's COMM_WORLD, after checking that the ranks have found each other."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise BackendUnavailable(
            f"MPI does not load: {error}\n"
            "Load your site's MPI module, or run: pip install mpi4py mpich"
        ) from None
    if MPI.COMM_WORLD.size == 1:
        _require_that_one_was_meant(library=MPI.get_vendor()[0])
    return MPI.COMM_WORLD


def _require_that_one_was_meant(library: str) -> None:
    started = next(filter(None, map(number_in, LAUNCHER_SIZES)), None)
    if started and started > 1:
        raise BadInput(
            f"{started} tasks were started, but this one is rank 0 of 1: they have not found each "
            f"other, and each would do all the work. The launcher does not fit {library}, the MPI "
            "library here. Use that library's own mpiexec, or srun --mpi=pmi2 for MPICH and "
            "srun --mpi=pmix for Open MPI. srun --mpi=list shows what this site has."
        )
    if not started and (tasks := number_in("SLURM_NTASKS") or 1) > 1:
        raise BadInput(
            f"This job has {tasks} tasks, but the program is rank 0 of 1, because no launcher "
            "started it. Put srun or mpiexec before the command, or srun --ntasks=1 for one rank."
        )


def wait_for_all(comm: Any) -> None:
    """Sleep until every rank is here. MPI's own barrier keeps a CPU busy and ignores Ctrl-C."""
    request, began = comm.Ibarrier(), time.monotonic()
    while not request.Test():
        # Short naps at first, so that they add little to a time that is being measured.
        time.sleep(min(0.002, (time.monotonic() - began) / 50))


@contextmanager
def failing_together(comm: Any) -> Iterator[None]:
    """End all ranks if one fails in this block. Otherwise the others would wait for ever."""
    from mpi4py.run import set_abort_status

    try:
        yield
    except BaseException as error:
        if comm.size > 1:
            set_abort_status(error)
        raise
