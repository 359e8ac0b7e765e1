"""A cell that waits shows its job, and Stop says what goes on. In a real kernel."""

import re
import signal
from pathlib import Path

import pexpect
import pytest
from jupyter_client.manager import start_new_kernel

from labkit import Job
from tests.sample_jobs import submit
from tests.waiting import eventually

SLEEPER = "#!/bin/bash\n#SBATCH -t 5 --mem=100M\necho step $((6 * 7)); sleep 300\n"
RANKS = """\
import atexit, os, sys, time
from mpi4py import MPI
atexit.register(time.sleep, 0.5)  # srun drops the last moment's output of a step that it kills
MPI.COMM_WORLD.barrier()
print(MPI.COMM_WORLD.bcast(eval(sys.argv[1]) if MPI.COMM_WORLD.rank == 0 else None))
"""


class Notebook:
    def __init__(self, folder):
        self.manager, self.client = start_new_kernel(cwd=str(folder), startup_timeout=120)

    def run(self, code, stop_at=None):
        """Run a cell, and press Stop once it shows `stop_at`. Return its error's lines."""

        def look(message):
            nonlocal stop_at
            shown = message["content"].get("data", {}).get("text/plain", "")
            if stop_at and re.search(stop_at, shown):
                stop_at = None
                self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(code, output_hook=look, timeout=60)
        return reply["content"].get("traceback", [])


@pytest.fixture
def notebook(cluster, folder):
    notebook = Notebook(folder)
    start = f"import labkit\n%load_ext labkit\ncluster = labkit.connect({cluster.site.name!r})"
    assert notebook.run(start) == []
    yield notebook
    notebook.client.stop_channels()
    notebook.manager.shutdown_kernel(now=True)


def test_stop_names_the_job_and_what_to_type(notebook, cluster):
    Path("long.sh").write_text(SLEEPER)
    cluster.send("long.sh")
    cell = "%%site --may-fail\necho begun; sbatch --wait long.sh; touch went-on"
    first, second = notebook.run(cell, r"(?s)begun.*job \d+: RUNNING on cpu\d.\nstep 42")
    [job] = cluster.jobs()
    assert first.endswith(f"Still in the queue: job {job.id}.")
    assert notebook.run(second.removeprefix("To cancel: ")) == []
    eventually(lambda: not cluster.jobs())

    # srun takes its job along, also on the far side of SSH.
    cell = "%%site --may-fail\nsrun --mem=100M sleep 300; touch went-on"
    assert notebook.run(cell, "RUNNING") == ["The cell's commands are stopped."]
    eventually(lambda: not cluster.jobs())
    assert cluster.jobs(ended=True)[-1].state == "CANCELLED"
    [error] = notebook.run("%%site\nsbatch --wait --mem=100M --wrap false")
    assert notebook.run(f"assert {error.partition('To see why: ')[2]}.failed") == []
    assert cluster.shell("ls went-on").exit_code

    held = submit(cluster, "--hold", "true")
    first, second = notebook.run(f"cluster.job({held.id}).wait()", r"\(JobHeldUser\).* on hold")
    assert first == f"Job {held.id} goes on. To stop it: cluster.cancel({held.id})"
    assert notebook.run(first.partition("it: ")[2] + "\n" + second.partition(": ")[2]) == []
    assert held.wait().state == "CANCELLED"


@pytest.mark.parametrize("cluster", ["practice"], indirect=True)
def test_what_to_type_works_whatever_the_notebook_calls_its_cluster(notebook):
    assert notebook.run("hpc = cluster; del cluster") == []
    [error] = notebook.run("%%site\nsbatch --wait --mem=100M --wrap false")
    assert notebook.run(f"assert {error.partition('To see why: ')[2]}.failed") == []


@pytest.mark.parametrize("cluster", ["practice"], indirect=True)
def test_other_kinds_of_waiting_are_not_silent_either(notebook, cluster):
    Path("long.sh").write_text(SLEEPER)
    lab = "lab = labkit.Lab('03.6', cluster, 'Ada'); cluster.shell(f'sbatch -J {lab.name} long.sh')"
    [line] = notebook.run(f"{lab}; lab.record()", "RUNNING.*\nstep 42")
    assert "goes on" in line
    held = submit(cluster, "--hold", "true")
    [line] = notebook.run(f"del cluster; labkit.connect().watch_memory({held.id})", "on hold")
    assert line.endswith(f"To stop it: labkit.connect().cancel({held.id})")
    stopped = notebook.run("%%laptop\necho $((6 * 7)); sleep 300", "42")
    assert stopped == ["The cell's commands are stopped."]


def test_a_terminal_shows_the_job_too(local):
    Path("long.sh").write_text(SLEEPER)
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "timeout": 60}
    with pexpect.spawn("labkit submit --wait long.sh", encoding="utf-8", **options) as terminal:
        terminal.expect(r"Waiting for job \d+: RUNNING on cpu\d.\s+step 42")
        terminal.sendintr()
        terminal.expect("To stop it: labkit cancel")


@pytest.mark.parametrize(
    ("crash", "cause"), [("int('1e7')", "ValueError"), ("os.kill(os.getpid(),11)", "egmentation")]
)
def test_one_crashed_rank_ends_the_job(local, crash, cause):
    Path("ranks.py").write_text(RANKS)
    job = Job(f'python ranks.py "{crash}"', nodes=2, tasks=2, memory="1G", time=30)
    run = local.submit(job).wait(timeout=120)
    assert run.state == "FAILED"
    assert cause in run.explain().causes[0].evidence, run.output()


def test_only_a_program_that_imports_mpi4py_is_started_through_it(local):
    Path("ranks.py").write_text(RANKS)
    Path("plain.py").write_text("# import mpi4py")
    started = {
        "python3 -u ranks.py 1": "python3 -u -m mpi4py ranks.py 1",
        "python plain.py ranks.py": "python plain.py ranks.py",
        "python absent.py": "python absent.py",
        "python -m mpi4py ranks.py": "python -m mpi4py ranks.py",
    }
    for command, line in started.items():
        assert local.script(Job(command, tasks=2)).endswith(f'TASK" {line}\n')
    assert "mpi4py" not in local.script(Job("python ranks.py"))
