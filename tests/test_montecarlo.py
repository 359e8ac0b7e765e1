"""Every back end counts the reference hits, which come from the randomgen package's Philox."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labkit import Job
from labkit.errors import BadInput
from labkit.montecarlo import count_hits, estimate_pi, work
from labkit.montecarlo.with_python import philox
from labkit.practice import gpus
from tests.conftest import run_labkit

# seed, start, samples, hits
SMALL = [(1, 0, 7, 4), (0, 0, 1000, 783), (2**63 + 5, 2**33 - 501, 1001, 779)]
MEDIUM = [*SMALL, (42, 0, 1_000_000, 785_856)]
LARGE = [*MEDIUM, (2026, 0, 10_000_000, 7_852_857)]
ALL = [*LARGE, (12345, 0, 2**28, 210_825_311)]

needs_a_gpu = pytest.mark.skipif(not gpus.count_usable(), reason="NO REAL GPU with the gpu extra")


def counting_program(backend, cases):
    return (
        "from labkit.montecarlo import estimate_pi\n"
        f"runs = [estimate_pi(n, seed, start, {backend!r}) for seed, start, n, _ in {cases}]\n"
        "if runs[0].rank == 0: print([run.hits for run in runs], runs[0].simulated)\n"
    )


def count_in_a_new_process(backend, cases, **variables):
    command = [sys.executable, "-c", counting_program(backend, cases)]
    return subprocess.check_output(command, text=True, env=os.environ | variables)


def expected(cases, simulated=False):
    return f"{[hits for *_, hits in cases]} {simulated}\n"


def test_philoxs_known_answer():
    assert philox(0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


@pytest.mark.parametrize(
    ("backend", "cases"),
    [("python", MEDIUM), ("numpy", LARGE), ("numba", ALL), ("threads", ALL), ("processes", ALL)],
)
def test_cpu_back_ends(backend, cases):
    assert count_in_a_new_process(backend, cases, SLURM_CPUS_PER_TASK="3") == expected(cases)


def test_cuda_in_the_simulator():
    output = count_in_a_new_process("cuda", SMALL, NUMBA_ENABLE_CUDASIM="1")
    assert output == expected(SMALL, simulated=True)


@pytest.mark.gpu
@needs_a_gpu
@pytest.mark.parametrize("backend", ["cuda", "cupy"])
def test_on_a_real_gpu(backend):
    assert count_in_a_new_process(backend, ALL, NUMBA_ENABLE_CUDASIM="0") == expected(ALL)


@pytest.mark.environment
@pytest.mark.parametrize("launcher", ["srun", "mpiexec"])
def test_mpi_over_two_nodes(local, folder, launcher):
    """numba loads before MPI here. On uneven nodes, that hangs MPICH 5 over UCX under srun."""
    (folder / "count.py").write_text(counting_program("mpi", ALL))
    run = local.submit(Job(f"{launcher} python count.py", nodes=2, tasks=3, memory="1G")).wait()
    assert run.output() == expected(ALL)


def test_only_rank_0_prints(local):
    command = "labkit pi --backend mpi --samples 1000 --workers 2 --json"
    reply = json.loads(local.submit(Job(command, tasks=2, memory="1G")).wait().output())
    assert (reply["hits"], reply["workers"]) == (783, 4)


@pytest.mark.parametrize("backend", ["cuda", "cupy"])
def test_no_gpu_is_a_clear_error(backend):
    result = run_labkit(
        "pi", "--backend", backend, CUDA_VISIBLE_DEVICES="", NUMBA_ENABLE_CUDASIM="0"
    )
    assert (result.returncode, "--gres=gpu:1" in result.stderr) == (1, True)


STARTS = st.sampled_from([0, 2**33 - 20, 2**63 - 20, 2**64 - 120])


@given(st.integers(0, 2**64 - 1), STARTS, st.integers(0, 40), st.integers(1, 80), st.integers(1, 9))
def test_any_piece_counts_the_same_everywhere(seed, base, offset, samples, workers):
    start = base + offset
    one_by_one = sum(count_hits(1, seed, i, "python") for i in range(start, start + samples))
    for backend in ("python", "numpy", "numba", "threads"):
        assert estimate_pi(samples, seed, start, backend, workers).hits == one_by_one


def test_workers_default_to_the_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "37")
    assert work.default_workers() == 37


@pytest.mark.parametrize(
    "wrong", [{"samples": 1e6}, {"seed": -1}, {"seed": 2**64}, {"start": 2**64}, {"workers": 0}]
)
def test_bad_numbers(wrong):
    with pytest.raises(BadInput, match=next(iter(wrong))):
        estimate_pi(**{"samples": 10, "seed": 1, **wrong})
