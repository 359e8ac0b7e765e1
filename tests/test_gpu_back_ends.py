"""The GPU back ends: on a real GPU if there is one, and else in the simulator and a stand-in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from labkit.montecarlo import count_hits
from labkit.practice import gpus
from tests.commands import run_labkit
from tests.counts import ALL, LARGE, SMALL, awkward, counting_program, expected, python

STAND_IN = {"PYTHONPATH": str(Path(__file__).with_name("stand_ins"))}
THREE_RANKS = ["mpiexec", "-n", "3"]

needs_a_gpu = pytest.mark.skipif(not gpus.count_usable(), reason="NO REAL GPU with the gpu extra")
needs_a_compiler = pytest.mark.needs("g++")


@pytest.mark.gpu
@needs_a_gpu
@pytest.mark.parametrize("backend", ["cuda", "cupy"])
def test_on_a_real_gpu(backend):
    several_launches = (7, 5, 2**34 + 3)
    cases = [*ALL, *awkward(3), (*several_launches, count_hits(2**34 + 3, 7, 5, "threads"))]
    alone, in_ranks = (backend, cases), ("mpi", cases)
    assert python(counting_program(*alone), NUMBA_ENABLE_CUDASIM="0") == expected(cases)
    program = counting_program(*in_ranks, rank_backend=backend)
    assert python(program, THREE_RANKS, NUMBA_ENABLE_CUDASIM="0") == expected(cases)


def test_cuda_in_the_simulator():
    cases = SMALL + awkward(2)
    assert python(counting_program("cuda", cases)) == expected(cases, simulated=True)


@pytest.mark.slow
def test_ranks_with_simulated_gpus_say_so():
    program = counting_program("mpi", SMALL, rank_backend="cuda")
    assert python(program, THREE_RANKS) == expected(SMALL, simulated=True)


def test_is_hit_in_the_simulator():
    from labkit.montecarlo.with_cuda import cuda, is_hit

    @cuda.jit
    def count(seed, start, samples, hits):
        hits.append(sum(is_hit(seed, sample) for sample in range(start, start + samples)))

    cases, hits = awkward(1), []
    for seed, start, samples, _ in cases:
        count[1, 1](seed, start, samples, hits)
    assert hits == [case[-1] for case in cases]


@needs_a_compiler
def test_cupys_kernel_on_the_cpu():
    cases = LARGE + awkward(3)
    assert python(counting_program("cupy", cases), **STAND_IN) == expected(cases)


@needs_a_compiler
@pytest.mark.slow
def test_ranks_take_the_gpus_in_turn(folder):
    program = counting_program("mpi", SMALL, rank_backend="cupy")
    assert python(program, THREE_RANKS, **STAND_IN) == expected(SMALL)
    took = sorted(file.name for file in folder.iterdir())
    assert took == ["rank 0 took GPU 0", "rank 1 took GPU 1", "rank 2 took GPU 0"]


@needs_a_compiler
@pytest.mark.slow
def test_one_rank_without_a_gpu_stops_them_all(folder):
    command = [*THREE_RANKS, sys.executable, "-m", "labkit", "pi", "--backend=mpi"]
    variables = os.environ | STAND_IN | {"RANK_WITHOUT_A_GPU": "1"}
    result = subprocess.run(
        [*command, "--rank-backend=cupy"], env=variables, capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert "Rank 1: CuPy finds no GPU" in result.stderr


@pytest.mark.parametrize("backend", ["cuda", "cupy"])
@pytest.mark.slow
def test_no_gpu_is_a_clear_error(backend):
    result = run_labkit(
        "pi", "--backend", backend, CUDA_VISIBLE_DEVICES="", NUMBA_ENABLE_CUDASIM="0"
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert "--gres=gpu:1" in result.stderr
