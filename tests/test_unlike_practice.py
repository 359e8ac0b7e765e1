"""Settings that many real clusters have, and that the practice cluster has not."""

import re
import shlex
import subprocess
from pathlib import Path

import nbformat
import pytest

import labkit
from labkit import Job
from labkit.advice.usage import memory_trace
from labkit.advice.usage.efficiency import allowing_for_the_cache
from labkit.advice.usage.report import Report
from labkit.cluster import session_of
from labkit.errors import JobRefused
from labkit.model.site import Site, load_site
from labkit.schedulers.slurm import slurm_replies
from labkit.schedulers.templates import render
from labkit.site_setup.draft_site import draft_site
from tests.commands import run_here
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
            submits = (
                r"\b(srun|sbatch) (?!--version)"
                if cell.source[:2] == "%%"
                else r"sbatch |submit_script"
            )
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


def test_a_real_clusters_variables_do_not_reach_the_practice_cluster(local, monkeypatch):
    for name in ("SBATCH_PARTITION", "SBATCH_OUTPUT", "SLURM_CLUSTERS", "SALLOC_ACCOUNT"):
        monkeypatch.setenv(name, "elsewhere")
    assert local.submit(Job("echo hello")).wait().output() == "hello\n"
    typed = f"{run_here('cluster', 'env', '--force').stdout}sbatch --test-only --wrap=true"
    assert subprocess.run(["bash", "-ec", typed]).returncode == 0


def test_on_a_real_site_they_count_and_are_named(local, monkeypatch, capsys):
    site = labkit.connect(like_practice("practice"))
    monkeypatch.setenv("SBATCH_OUTPUT", "other-%j.txt")
    monkeypatch.setenv("SBATCH_MEM_PER_NODE", "100M")
    assert site.submit(Job("echo hello", memory="100M")).wait().output() == "hello\n"
    assert "sets SBATCH_OUTPUT=other-%j.txt. Such" in capsys.readouterr().err
    for name in ("SBATCH_PARTITION", "SLURM_CLUSTERS"):
        monkeypatch.setenv(name, "elsewhere")
        with pytest.raises(JobRefused, match=f"{name}=elsewhere"):
            site.submit(Job("true"))
    monkeypatch.delenv("SLURM_CLUSTERS")
    assert "SBATCH_PARTITION=elsewhere" in str(site.check(Job("true")))


def test_a_log_that_an_option_names_is_found(local):
    Path("a.sh").write_text("#!/bin/bash\n#SBATCH -o a.out\necho hello\n")
    assert local.submit_script("a.sh", options=["-o", "%x.log", "-Jb"]).wait().output() == "hello\n"


@pytest.mark.parametrize("flag", [["--export=ALL,A=1,B=x *"], ["--export", "ALL,A=1,B=x *"]])
def test_export_works_without_root(local, flag):
    """From 25.05 on, a Slurm without root cancels a job that has SLURM_GET_USER_ENV."""
    Path("a.sh").write_text('#!/bin/bash\necho "$A/$B/$SLURM_GET_USER_ENV"\n')
    assert local.submit_script("a.sh", options=flag).wait().output() == "1/x */\n"


def test_export_in_a_directive_works_or_is_explained(local):
    job = submit(local, "--export=ALL,A=1", "echo $A").wait()
    if job.state == "CANCELLED":
        assert job.failure().causes[0].code == "login-environment-failed"
    else:
        assert job.output() == "1\n"


@pytest.mark.parametrize(
    ("kind", "params", "with_cache"),
    [("cgroup", "(null)", True), ("cgroup", "no_file_cache", False), ("linux", "(null)", False)],
)
def test_a_peak_that_may_include_the_page_cache_asks_for_no_more(kind, params, with_cache):
    said = f"JobAcctGatherType = jobacct_gather/{kind}\nJobAcctGatherParams = {params}\n"
    assert slurm_replies.settings(said).peak_may_include_cache == with_cache
    sizes = {"peak_memory_bytes": 999, "requested_memory_bytes": 1000}
    report = allowing_for_the_cache(Report("1", "COMPLETED", suggested_memory_bytes=1200, **sizes))
    assert report.suggested_memory_bytes == 1000 and "page cache" in str(report)
