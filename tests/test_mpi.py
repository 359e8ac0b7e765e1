"""The mpi back end, with real launchers on the practice cluster."""

import json

import pytest

from labkit import Job
from tests.commands import run_labkit
from tests.counts import ALL, awkward, counting_program, expected

PI = "labkit pi --backend mpi --samples 1000 --json"


@pytest.mark.environment
@pytest.mark.parametrize("launcher", ["srun", "mpiexec"])
def test_over_two_nodes(local, folder, launcher):
    """numba loads before MPI here. On uneven nodes, that hangs MPICH 5 over UCX under srun."""
    cases = ALL + awkward(1)
    (folder / "count.py").write_text("import numba\n" + counting_program("mpi", cases))
    run = local.submit(Job(f"{launcher} python count.py", nodes=2, tasks=3, memory="1G")).wait()
    assert run.output() == expected(cases)


@pytest.mark.parametrize(("option", "cpus"), [(" --workers 2", 1), ("", 2)])
def test_ranks_run_threads_and_only_rank_0_prints(local, option, cpus):
    run = local.submit(Job(PI + option, tasks=2, cpus_per_task=cpus, memory="1G")).wait()
    assert json.loads(run.output()).items() >= {"hits": 783, "workers": 4}.items()


def two_task_job(local, folder, line):
    (folder / "job.sh").write_text(f"#!/bin/bash\n#SBATCH --ntasks=2 --mem=1G\n{line} > reply\n")
    run = local.submit_script("job.sh").wait()
    return run.exit_code, json.loads((folder / "reply").read_text())


@pytest.mark.parametrize(
    ("launcher", "advice"), [("srun --mpi=none", "srun --mpi=pmi2"), ("", "no launcher")]
)
def test_rank_0_of_1_is_reported(local, folder, launcher, advice):
    status, reply = two_task_job(local, folder, f"{launcher} {PI}")
    assert (status, "rank 0 of 1" in reply["error"], advice in reply["error"]) == (2, True, True)


@pytest.mark.parametrize("launcher", ["srun --ntasks=1", "mpiexec -n 1"])
def test_one_rank_on_purpose_is_fine(local, folder, launcher):
    status, reply = two_task_job(local, folder, f"{launcher} {PI}")
    assert (status, reply["hits"], reply["workers"]) == (0, 783, 1)


def test_a_missing_library_says_what_to_install(tmp_path):
    (tmp_path / "mpi4py.py").write_text("raise RuntimeError('cannot load MPI library')")
    result = run_labkit(*PI.split()[1:], PYTHONPATH=str(tmp_path))
    assert result.returncode == 1
    assert "pip install mpi4py mpich" in json.loads(result.stdout)["error"]
