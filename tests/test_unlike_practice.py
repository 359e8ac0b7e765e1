"""Settings that many real clusters have, and that the practice cluster has not."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest

import labkit
from labkit import Job
from labkit.advice.usage import memory_trace
from labkit.cluster import session_of
from labkit.model.site import Site, load_site
from labkit.schedulers.slurm import slurm_replies
from labkit.schedulers.templates import render
from labkit.site_setup.draft_site import draft_site
from tests.course import LESSONS
from tests.sample_jobs import submit
from tests.sites import like_practice


@pytest.mark.parametrize("gpu_type", [None, "a100"])
@pytest.mark.parametrize("gpu_request", ["gres", "gpus-per-node", "shard"])
def test_a_typed_gpu_flag_is_the_one_in_the_sites_scripts(gpu_request, gpu_type):
    site = Site(version=1, name="uni", gpu_request=gpu_request, gpu_type=gpu_type)
    assert f"#SBATCH {site.gpu_flag} " in render(Job("true", gpus=1), site)
    assert shlex.quote(site.gpu_flag) == site.gpu_flag


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_needs_no_default_partition_and_types_no_gpu_flag(lesson):
    for cell in nbformat.read(lesson, as_version=4).cells:
        if cell.cell_type == "code" and not cell.source.startswith(("%%writefile", "# exercise")):
            # In a Python cell, srun is a step of a job, which has its partition already.
            submits = r"\b(srun|sbatch) " if cell.source[:2] == "%%" else r"sbatch |submit_script"
            if re.search(submits, re.sub(r"(?m)^# .*", "", cell.source)):
                assert re.search('--partition=|--jobid=|"-q"', cell.source), cell.id
                assert not re.search(f"({submits}).*--gres", cell.source), cell.id


@pytest.mark.parametrize(("mpi", "size"), [("pmi2", "2"), ("none", "1")])
def test_plain_srun_starts_the_mpi_of_the_sites_launcher(local, mpi, size):
    """The practice cluster's default is pmi2, so only `none` shows that the launcher counts."""
    site = labkit.connect(like_practice("practice", mpi_launcher=f"srun --mpi={mpi}"))
    code = 'from mpi4py import MPI; print("size", MPI.COMM_WORLD.size)'
    Path("mpi.sh").write_text(f"#!/bin/bash\n#SBATCH -n2 --mem=1G\nsrun python -c '{code}'\n")
    assert set(re.findall(r"\d", site.submit_script("mpi.sh").wait().output())) == {size}


@pytest.mark.parametrize(
    ("own", "drafted"), [("DefMemPerCPU=700", ['"700M"']), ("DefMemPerNode=900", [])]
)
def test_a_draft_takes_the_partitions_own_default_memory(local, own, drafted):
    local.ask(f"scontrol update PartitionName=normal {own}")
    try:
        text = draft_site(load_site("practice"))
    finally:
        local.ask("scontrol update PartitionName=normal DefMemPerNode=0")
    assert re.findall(r"memory_per_cpu = (\S+)", text) == drafted
    assert "whole_node_by_default" not in text
    assert 'memory_per_cpu = "512M"' in draft_site(load_site("practice"))


def test_watching_memory_does_not_wait_for_slurms_own_samples(local, monkeypatch):
    """sstat takes a fresh reading, so a site that samples each 30 s still gives a curve."""
    monkeypatch.setattr(slurm_replies, "sample_seconds", lambda _: 600)
    job = submit(local, "", "sleep 300")

    def stop_at_the_third_reading(trace):
        if len(trace.samples) == 3:
            raise KeyboardInterrupt

    assert (
        len(
            memory_trace.trace_memory(
                session_of(local), job.id, 60, stop_at_the_third_reading
            ).samples
        )
        == 3
    )
