"""labkit pi."""

from typing import Annotated

import typer

from labkit.cli.terminal import JsonOption, print_json, reporting_errors
from labkit.montecarlo import BACKENDS, estimate_pi


def pi(
    backend: Annotated[str, typer.Option(help=f"One of: {', '.join(BACKENDS)}.")] = "numba",
    samples: Annotated[int, typer.Option(help="How many points to draw.")] = 10_000_000,
    seed: Annotated[int, typer.Option(help="Selects the random stream.")] = 0,
    start: Annotated[int, typer.Option(help="The first sample's place in the stream.")] = 0,
    workers: Annotated[
        int | None,
        typer.Option(
            help="Threads or processes; for mpi, threads a rank. Default: the job's CPUs."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate π. Every back end counts the same hits. Start mpi with srun or mpiexec."""
    with reporting_errors(as_json):
        result = estimate_pi(samples, seed, start, backend, workers)
    if result.rank != 0:
        return
    if as_json:
        keys = ("hits", "samples", "pi", "seconds", "backend", "workers", "simulated")
        print_json({key: getattr(result, key) for key in keys})
        return
    label = "SIMULATED GPU" if result.simulated else f"workers: {result.workers}"
    print(f"pi is about {result.pi:.8f}: {result.hits:,} hits in {result.samples:,} samples")
    print(f"{result.seconds:.3f} s with {result.backend} ({label})")
