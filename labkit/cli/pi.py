"""labkit pi."""

from typing import Annotated, Any

import typer

from labkit.cli.progress import showing_progress
from labkit.cli.terminal import STOPPED_BY_CTRL_C, JsonOption, print_json, reporting_errors, say
from labkit.montecarlo import BACKENDS, Estimate, estimate_pi
from labkit.montecarlo.arguments import RANK_BACKENDS
from labkit.montecarlo.ranks import is_first_copy


def _number(meaning: str) -> Any:
    """An option for a number. It is taken as text, because Typer's integers do not allow 1e8."""
    return typer.Option(help=meaning, metavar="NUMBER")


def pi(
    backend: Annotated[str, typer.Option(help=f"One of: {', '.join(BACKENDS)}.")] = "numba",
    samples: Annotated[str, _number("How many points to draw, such as 1e8.")] = "10_000_000",
    seed: Annotated[str, _number("Selects the random stream.")] = "0",
    start: Annotated[str, _number("The first sample's place in the stream.")] = "0",
    workers: Annotated[
        str | None,
        _number("Threads or processes; for mpi, threads a rank. Default: the job's CPUs."),
    ] = None,
    rank_backend: Annotated[
        str, typer.Option(help=f"What each MPI rank counts with: {', '.join(RANK_BACKENDS)}.")
    ] = "threads",
    progress: Annotated[
        bool | None, typer.Option(help="Show progress. Default: on a terminal, not in a log.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate π. Every back end counts the same hits. Start mpi with srun or mpiexec."""
    error_as_json = as_json and (backend != "mpi" or is_first_copy())  # one object for all ranks
    try:
        with reporting_errors(error_as_json), showing_progress(progress) as show:
            result = estimate_pi(
                samples, seed, start, backend, workers, rank_backend=rank_backend, progress=show
            )
    except KeyboardInterrupt:
        say(message := "Stopped by Ctrl-C, before the count was complete.")
        if error_as_json:
            print_json({"error": message})
        raise typer.Exit(STOPPED_BY_CTRL_C) from None
    if workers and backend in ("python", "numpy", "numba"):
        say(f"{backend} uses one core. For --workers, choose --backend threads or processes.")
    if result.rank == 0:
        _print(result, as_json)


def _print(result: Estimate, as_json: bool) -> None:
    if as_json:
        keys = ("hits", "samples", "pi", "seconds", "backend", "workers", "simulated")
        print_json({key: getattr(result, key) for key in keys})
        return
    label = "SIMULATED GPU" if result.simulated else f"workers: {result.workers}"
    print(f"pi is about {result.pi:.8f}: {result.hits:,} hits in {result.samples:,} samples")
    print(f"{result.seconds:.4f} s with {result.backend} ({label})")
    if not result.simulated:
        print(f"{result.samples / result.seconds / 1e6:,.1f} million samples a second")
