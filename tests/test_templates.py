"""The templates that a job chooses by name: steps, checkpoint and staged, on real Slurm."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import labkit
from labkit import Job
from labkit.files.folders import example_sites
from labkit.model.site import load_site
from labkit.schedulers.templates import render
from tests.waiting import eventually

STAGED = Job(
    "cat 'má data/in.txt' > out.txt; touch rubbish",
    template="staged",
    inputs=["má data"],
    results=["out.txt"],
    memory="100M",
)


def assert_passes_shellcheck(script):
    shellcheck = shutil.which("shellcheck", path=Path(sys.executable).parent)
    result = subprocess.run([shellcheck, "-"], input=script, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("template", ["steps", "checkpoint", "staged"])
@pytest.mark.parametrize(
    "changes", [{}, {"tasks": 4, "nodes": 2}, {"gpus": 2}, {"array": "0-3", "results": []}]
)
def test_a_template_passes_check_and_shellcheck(local, template, changes):
    command = 'python a.py "$SLURM_ARRAY_TASK_ID"' if "array" in changes else "ls"
    job = STAGED.replace(template=template, command=f"{command}\npython c.py", **changes)
    assert list(local.check(job).findings) == []
    assert_passes_shellcheck(local.script(job))


def test_the_staged_template_for_pbs():
    script = render(STAGED.replace(scratch="2G"), load_site(example_sites()["pbs"]))
    assert "scratch_local=2gb" in script and "clean_scratch" in script
    assert list(labkit.check_script(script, "pbs").findings) == []
    assert_passes_shellcheck(script)


def test_steps_run_side_by_side_and_one_failure_fails_the_job(local):
    """Each waits for the other's file, so steps that took turns would never end."""
    meet = 'touch {}; until [ -e {} ]; do sleep 0.1; done; echo "it\'s $SLURM_STEP_ID"; exit {}'
    command = "\n".join([meet.format("a", "b", 3), "# a comment", meet.format("b", "a", 0)])
    job = Job(command, template="steps", tasks=2, memory="200M")
    run = local.submit(job).wait(timeout=120, explain=False)
    assert (run.state, run.exit_code) == ("FAILED", 3)
    assert "it's 0" in run.output() and "it's 1" in run.output()


@pytest.mark.parametrize(
    ("template", "command"),
    [
        (None, "OMP_NUM_THREADS=1 srun printenv SLURM_PROCID"),
        (None, "cat > notes <<EOF\nsrun is only text here\nEOF\nprintenv SLURM_PROCID"),
        ("checkpoint", "for n in 1; do srun printenv SLURM_PROCID; done"),
        ("steps", "timeout 60 srun printenv SLURM_PROCID"),
        ("torch", '"$(dirname "$(command -v srun)")/srun" printenv SLURM_PROCID'),
    ],
)
def test_each_task_runs_once_whoever_writes_the_launcher(local, template, command):
    job = Job(command, template=template, tasks=2, memory="200M")
    run = local.submit(job).wait(timeout=120, explain=False)
    assert (run.state, sorted(run.output().split())) == ("COMPLETED", ["0", "1"])


def test_the_checkpoint_signal_reaches_a_program_in_a_pipe(local):
    Path("saves.py").write_text(
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
        "signal.signal(signal.SIGUSR1, print)\nprint('ready', flush=True)\n"
        "print('saved on', signal.sigwait([signal.SIGUSR1]).name)\n"
    )
    run = local.submit(Job("python saves.py | tee copy", template="checkpoint", memory="200M"))
    eventually(lambda: "ready" in run.output())
    local.ask(f"scancel --signal=USR1 {run.id}")  # to the steps alone, as --signal sends it
    assert run.wait(timeout=120).state == "COMPLETED"
    assert Path("copy").read_text() == "ready\nsaved on SIGUSR1\n"


@pytest.fixture
def scratch(local, practice_cluster):
    """The files that this test has left on the nodes' disks."""
    Path("má data").mkdir()
    Path("má data/in.txt").write_text("darts")
    disks = Path(practice_cluster.folder, "scratch")
    before = set(disks.glob("*/*"))
    return lambda: sorted(set(disks.glob("*/*")) - before)


def test_a_staged_job_brings_back_only_its_results(cluster, scratch):
    assert cluster.submit(STAGED).wait().state == "COMPLETED"
    assert (Path("out.txt").read_text(), scratch()) == ("darts", [])
    assert cluster.shell("ls rubbish").exit_code


def test_a_staged_job_cleans_up_after_a_failure_and_a_cancel(local, scratch):
    assert local.submit(STAGED.replace(command="exit 4")).wait(explain=False).exit_code == 4
    assert scratch() == []
    run = local.submit(STAGED.replace(command="echo working; sleep 300"))
    eventually(lambda: "working" in run.output())
    assert len(scratch()) == 1
    run.cancel()
    assert run.wait(explain=False).state == "CANCELLED"
    eventually(lambda: scratch() == [])


def test_a_failed_copy_back_keeps_the_results(local, scratch):
    Path("out.txt").mkdir()  # a file cannot replace a folder, even for root
    run = local.submit(STAGED).wait(explain=False)
    [kept] = scratch()
    assert (run.state, kept.name in run.output()) == ("FAILED", True)
    assert (kept / "out.txt").read_text() == "darts"
