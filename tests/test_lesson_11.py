"""The torch template and lesson 11's programs, on real Slurm and with real PyTorch."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest

from labkit import Job
from labkit.errors import InvalidJob
from labkit.model.site import Site
from labkit.practice import gpus
from labkit.schedulers.templates import render
from tests.course import LESSONS
from tests.lessons import source_files
from tests.waiting import eventually

needs_torch = pytest.mark.needs("PyTorch")

TRAIN = Job("python train.py", template="torch", nodes=2, tasks=2, memory="1G")
# Keeps a job's meeting place open until the test has seen both jobs.
HOLD = """
import json, os, time
from pathlib import Path
import psutil

sockets = psutil.Process().net_connections()
ends = [end.ip for each in sockets for end in (each.laddr, each.raddr) if end]
listens = [each.laddr.port for each in sockets if each.status == "LISTEN"]
name = f"{os.environ['SLURM_JOB_NAME']}-{os.environ['RANK']}"
Path(name).write_text(json.dumps([os.environ["MASTER_PORT"], listens, ends]))
Path(name).rename(f"{name}.ready")
while not Path("go").exists():
    time.sleep(0.1)
"""
# A gloo thread that is still there when Python ends aborts its rank, but only now and then.
LIST_THREADS = """
os.system(f"cat /proc/{os.getpid()}/task/*/comm > {name}.threads")
"""


@pytest.fixture
def programs(folder):
    for name, text in source_files(nbformat.read(LESSONS[11], as_version=4)).items():
        (folder / name).write_text(text)


def assert_learnt_the_best_line(result, ranks):
    """NumPy solves the problem in another way, so the lesson's own verdict is not all we have."""
    x = np.linspace(-2, 2, 240)
    everyone = json.loads(result.read_text())
    assert len(everyone) == ranks
    for rank in everyone:
        assert rank["difference"] < 1e-10
        assert rank["line"] == pytest.approx(np.polyfit(x, np.exp(x), 1), abs=1e-9)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"nodes": 1, "gpus": 2, "modules": ["python"]},
        {"nodes": 1, "tasks": 1, "gpus": 1},
        {"command": "cd run && python train.py $SLURM_ARRAY_TASK_ID", "array": "0-1"},
        {"command": "srun python train.py"},
    ],
)
def test_the_template_passes_check_and_shellcheck(local, changes):
    job = TRAIN.replace(**changes)
    script = local.script(job)
    assert list(local.check(job).findings) == []
    assert all(" # " in line for line in script.splitlines() if line.startswith("#SBATCH"))
    assert local.scheduler.parse_script(script).request.array == job.array
    shellcheck = shutil.which("shellcheck", path=Path(sys.executable).parent)
    result = subprocess.run([shellcheck, "-"], input=script, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_the_template_needs_slurm():
    with pytest.raises(InvalidJob, match="needs Slurm"):
        render(TRAIN, Site(version=1, name="test", scheduler="pbs"))


def test_each_task_gets_its_ranks_and_a_port_that_is_free(local):
    names = "$RANK $LOCAL_RANK $WORLD_SIZE $SLURMD_NODENAME $MASTER_ADDR $RES_OPTIONS $MASTER_PORT"
    job = TRAIN.replace(command=f'echo "it\'s {names}"', tasks=4)
    run = local.submit_script(local.save(job), options=["--hold"])
    usual = 10000 + int(run.id) % 10000
    with socket.create_server(("127.0.0.1", usual)):
        local.ask(f"scontrol release {run.id}")
        lines = sorted(run.wait().output().splitlines())
    port = int(lines[0].split()[-1])
    assert port > usual and (port - usual) % 10000 == 0
    assert lines == [
        f"it's {rank} {rank % 2} 4 cpu{rank // 2 + 1} 127.0.0.1 attempts:0 {port}"
        for rank in range(4)
    ]


def test_each_task_sees_all_the_gpus_of_its_node(local):
    count = gpus.count_usable() or 2
    command = 'echo "rank $RANK $LOCAL_RANK $CUDA_VISIBLE_DEVICES"'
    run = local.submit(TRAIN.replace(command=command, nodes=1, tasks=count, gpus=count)).wait()
    seen = ",".join(map(str, range(count)))
    lines = sorted(line for line in run.output().splitlines() if line.startswith("rank"))
    assert lines == [f"rank {rank} {rank} {seen}" for rank in range(count)]


def test_tasks_that_do_not_match_the_gpus_stop_the_job(local):
    run = local.submit(TRAIN.replace(command="touch ran", nodes=1, gpus=1)).wait(explain=False)
    assert (run.state, "Ask for tasks=1." in run.output()) == ("FAILED", True)
    assert not Path("ran").exists()


def test_a_rank_that_fails_stops_the_others(local):
    job = TRAIN.replace(command='[ "$RANK" = 0 ] || exit 3; sleep 1000')
    assert local.submit(job).wait(timeout=120, explain=False).state == "FAILED"


@needs_torch
def test_two_jobs_train_at_once_and_stay_on_loopback(local, folder, programs):
    train = folder / "train.py"
    held = train.read_text().replace("device = meet()\n", f"device = meet()\n{HOLD}")
    train.write_text(held + LIST_THREADS)
    runs = [local.submit(TRAIN.replace(name=name)) for name in "ab"]
    eventually(
        lambda: len(list(folder.glob("*.ready"))) == 4 or any(r.status().ended for r in runs), 240
    )
    (folder / "go").touch()
    assert [run.wait().state for run in runs] == ["COMPLETED"] * 2, [r.output() for r in runs]
    threads = [file.read_text() for file in folder.glob("*.threads")]
    assert len(threads) == 4 and "gloo_runloop" not in " ".join(threads)
    seen = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.ready")}
    assert seen["a-0"][0] != seen["b-0"][0]
    for name in "ab":
        port, listens, _ = seen[f"{name}-0"]
        assert int(port) in listens
        assert_learnt_the_best_line(folder / f"{name}.json", ranks=2)
    assert {ip.removeprefix("::ffff:") for *_, ends in seen.values() for ip in ends} == {
        "127.0.0.1"
    }


@pytest.mark.gpu
@pytest.mark.skipif(not gpus.count_usable(), reason="NO REAL GPU with the gpu extra")
@needs_torch
def test_nccl_on_real_gpus(local, folder, programs):
    import torch

    if not torch.version.cuda:
        pytest.skip("this build of PyTorch has no CUDA")
    count = gpus.count_usable()
    run = local.submit(TRAIN.replace(nodes=1, tasks=count, gpus=count, memory="4G")).wait()
    assert (run.state, "talk with nccl" in run.output()) == ("COMPLETED", True), run.output()
    assert_learnt_the_best_line(folder / "job.json", ranks=count)
