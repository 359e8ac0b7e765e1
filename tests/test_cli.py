"""The command line: its JSON keys and exit statuses are a promise to instructors' scripts."""

import pytest
from typer.testing import CliRunner

from labkit.cli import app
from tests.commands import labkit_json, run_here, run_labkit


@pytest.mark.parametrize(
    "command",
    [
        *["", "init", "lab", "pi", "hardware", "submit", "jobs", "cancel"],
        *["check", "explain", "report", "estimate", "watch-memory", "right-size", "dashboard"],
        *["grade", "handout", "gradescope", "run", "wait", "login", "doctor", "uninstall"],
        *["site", "site init", "site show", "site use", "site install"],
        *["map", "cluster", "cluster up", "cluster down", "cluster status", "cluster env"],
    ],
)
def test_every_command_has_help(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"])
    assert (result.exit_code, result.output[:6]) == (0, "Usage:")


def test_init_never_overwrites_work(folder):
    assert run_here("init", "new é/course").returncode == 0
    mine, other = folder / "new é/course/01_ssh.ipynb", folder / "new é/course/02_hardware.ipynb"
    mine.write_text("my answers")
    other.unlink()
    assert "1 copied" in run_here("init", "new é/course").stdout
    assert mine.read_text() == "my answers"
    assert other.exists()
    result = run_here("init", mine)
    assert (result.returncode, "choose another folder" in result.stderr) == (2, True)


def test_hardware(cluster):
    nodes = labkit_json("hardware", LABKIT_SITE=cluster.site.name)["nodes"]
    expected = {"name": "cpu1", "cpus": 4, "memory_bytes": 2**32, "gpus": 0}
    assert nodes[0].items() >= expected.items()
    assert nodes[0]["state"] in ("idle", "mixed", "completing", "allocated")
    assert "gpu1" in run_labkit("hardware", "--site", cluster.site.name).stdout


@pytest.mark.parametrize(("code", "state"), [(0, "COMPLETED"), (7, "FAILED")])
def test_submit_and_wait(cluster, folder, code, state):
    (folder / "in.txt").write_text("π\n")
    (folder / "job.sh").write_text(f"#!/bin/bash\ntee out.txt < in.txt\nexit {code}\n")
    options = ["--wait", "--input=in.txt", "--result=out.txt", "--site", cluster.site.name]
    reply = labkit_json("submit", "job.sh", *options, exit_status=min(code, 1))
    assert reply == {"id": reply["id"], "state": state, "exit_code": code, "output": "π\n"}
    assert (folder / "out.txt").read_text() == "π\n"


def test_submit_points_out_what_slurm_passes_over_in_silence(local, folder):
    (folder / "job.sh").write_text("#!/bin/bash\n#SBATCH -o /dev/null/log\ntrue\n#SBATCH -t 1\n")
    advice = run_labkit("submit", "job.sh", "--wait").stderr
    assert "sbatch ignores line 4" in advice
    assert "log-not-writable" in advice


def test_submit_jobs_and_cancel(cluster, folder):
    site = {"LABKIT_SITE": cluster.site.name}
    (folder / "job.sh").write_text("#!/bin/bash\n#SBATCH --hold -J '[red]x'\ntrue\n")
    job_id = labkit_json("submit", "job.sh", **site)["id"]
    [job] = [job for job in labkit_json("jobs", **site)["jobs"] if job["id"] == job_id]
    assert (job["name"], job["state"]) == ("[red]x", "PENDING")
    assert "[red]x" in run_labkit("jobs", **site).stdout
    assert f"Job {job_id}: CANCELLED" in run_labkit("cancel", job_id, **site).stdout


@pytest.mark.parametrize(
    ("arguments", "exit_status", "words"),
    [
        (["submit", "absent.sh"], 2, "No such file"),
        (["submit", "."], 2, "Is a directory"),
        (["submit", "refused.sh"], 1, "invalid partition"),
        (["cancel", "1;ls"], 2, "not a job id"),
        (["cancel", "999999"], 1, "no job 999999"),
        (["jobs", "--site", "nowhere"], 2, "no site"),
        (["pi", "--backend", "fortran"], 2, "Choose from"),
        (["pi", "--samples", "0"], 2, "samples must be"),
    ],
)
def test_failures(local, folder, arguments, exit_status, words):
    (folder / "refused.sh").write_text("#!/bin/bash\n#SBATCH -p nromal\ntrue\n")
    assert words in labkit_json(*arguments, exit_status=exit_status)["error"]


@pytest.mark.slow
def test_a_stopped_cluster_says_how_to_start_it(tmp_path):
    home = {"LABKIT_HOME": str(tmp_path)}
    assert labkit_json("cluster", "status", exit_status=1, **home)["running"] is False
    assert labkit_json("cluster", "down", **home)["running"] is False
    for command in (["jobs"], ["hardware", "--site=practice-ssh"], ["cluster", "env"]):
        result = run_labkit(*command, **home)
        assert (result.returncode, result.stdout) == (1, "")
        assert "labkit cluster up" in result.stderr


def test_pi():
    reply = labkit_json("pi", "--backend=numpy", "--samples=1000", "--seed=0")
    assert reply.items() >= {"hits": 783, "samples": 1000, "pi": 3.132, "backend": "numpy"}.items()
    assert reply["seconds"] > 0
