"""Every rung of the benchmark, with a number of samples that suits its speed."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmarks import fresh_process, peers
from benchmarks.targets import C_ALONE, C_TOGETHER
from labkit.errors import BadInput
from labkit.ladder.timing import SEED, Run, Runner, backend_runner, function_runner
from labkit.ladder.usual_ways import numpy_blocks, plain_loop

# At 2**32 the plain loop would need ten minutes a run, and a large GPU a hundredth of a second.
SAMPLES = {"python": 2**17, "numpy": 2**24, "cuda": 2**37, "cupy": 2**37}
USUAL_SAMPLES = 2**32


def _peer(name: str, samples: int, prepare: Callable[[], peers.Count], workers: int = 1) -> Runner:
    timed = function_runner(name, "peer", samples, lambda samples: prepare()(samples))
    return Runner(name, "peer", samples, lambda n: timed.run(n)._replace(workers=workers))


def all_runners(workers: int, launcher: Sequence[str], shrink: int) -> list[Runner]:
    """Each stands near the ones that it is compared with, so that little time lies between them."""
    usual = USUAL_SAMPLES // shrink

    def labkit(backend: str) -> Runner:
        return backend_runner(backend, SAMPLES.get(backend, USUAL_SAMPLES) // shrink, workers)

    def in_ranks(samples: int) -> Run:
        run = Run(*fresh_process.count("mpi", samples, SEED, 1, launcher)[:3])
        if run.workers != workers:
            raise BadInput(f"--launcher must start {workers} ranks, but started {run.workers}.")
        return run

    return [
        labkit("python"),
        function_runner("plain loop", "peer", 2**22 // shrink, plain_loop),
        labkit("numpy"),
        _peer("mkl_random blocks", 2**29 // shrink, peers.mkl_blocks),
        function_runner("NumPy blocks", "peer", 2**27 // shrink, numpy_blocks),
        _peer(C_TOGETHER, usual, partial(peers.c_intrinsics, workers), workers),
        _peer(C_ALONE, usual, partial(peers.c_intrinsics, 1)),
        labkit("numba"),
        labkit("threads"),
        labkit("processes"),
        Runner("labkit mpi", "labkit", usual, in_ranks),
        _peer("CuPy arrays", 2**33 // shrink, peers.cupy_arrays),
        labkit("cuda"),
        _peer("cuRAND", SAMPLES["cuda"] // shrink, peers.curand),
        labkit("cupy"),
    ]
