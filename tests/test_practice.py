"""Starting, breaking and stopping a practice cluster, beside the one that the other tests use."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import labkit
from labkit import Job, practice
from labkit.errors import PracticeError, SiteUnreachable
from labkit.practice import daemons, gpus, packages, processes, programs
from labkit.practice.state import NODES, Started, State
from tests.commands import json_here, run_labkit
from tests.faults import is_gone, kill, works
from tests.waiting import eventually

# slurmctld saves its state at most five seconds after a change. Killed sooner, it forgets.
SECONDS_TO_SAVE = 7


@pytest.fixture(scope="module")
def second_home(practice_cluster, tmp_path_factory):
    home = tmp_path_factory.mktemp("second")
    if (unpacked := Path(practice_cluster.folder, "programs")).exists():
        shutil.copytree(unpacked, home / "practice/programs", symlinks=True)
    return home


@pytest.fixture
def shared(practice_cluster):
    """The other tests' cluster as it is now. One of them may have restarted a daemon."""
    return practice.status()


@pytest.fixture
def own(second_home, folder, monkeypatch):
    """The second cluster, running. A test may do anything to it."""
    monkeypatch.setenv("LABKIT_HOME", str(second_home))
    yield practice.up()
    practice.down()


def start_a_job_that_leaves_a_stray():
    """A running job, and its processes: slurmstepd, the script, and one that left its parent."""
    command = "(setsid sleep 600 & echo $!); echo $$ $PPID; sleep 600"
    run = labkit.connect("practice").submit(Job(command))
    eventually(lambda: len(run.output().split()) == 3)
    return run, [psutil.Process(int(pid)) for pid in run.output().split()]


def test_up_and_down_can_be_repeated_and_leave_nothing(shared, own):
    assert practice.up() == own
    assert not set(own.ports.values()) & set(shared.ports.values())
    _, started = start_a_job_that_leaves_a_stray()
    for daemon in map(psutil.Process, own.daemons.values()):
        started += [daemon, *daemon.children(recursive=True)]
    cluster, remote, scratch = (
        labkit.connect(),
        labkit.connect("practice-ssh"),
        State.load().scratch,
    )
    assert not json_here("cluster", "down")["running"]
    assert not practice.down().running
    assert [process for process in started if not is_gone(process)] == []
    assert not scratch.exists()
    assert all(psutil.pid_exists(pid) for pid in shared.daemons.values())
    for stopped in (cluster.hardware, remote.jobs, lambda: cluster.submit(Job("true"))):
        with pytest.raises(SiteUnreachable, match="labkit cluster up"):
            stopped()
    practice.up()
    assert remote.jobs() == []


def test_up_mends_each_killed_daemon_and_its_jobs_go_on(own, folder):
    run = labkit.connect().submit(Job("until [ -e go ]; do sleep 0.2; done")).wait_until_started()
    waiting = labkit.connect().submit(Job("echo ran >> runs.txt", after=run))
    time.sleep(SECONDS_TO_SAVE)
    for name in daemons.NAMES:
        before = practice.status().daemons
        kill(before[name])
        assert not practice.status().running
        after = practice.up().daemons
        restarted = [name, *(NODES if name == "slurmctld" else ())]
        assert [other for other in before if before[other] != after[other]] == restarted
    (folder / "go").touch()
    assert run.wait(timeout=120).state == waiting.wait(timeout=120).state == "COMPLETED"
    assert (folder / "runs.txt").read_text() == "ran\n"
    assert works()


def test_after_a_crash_no_job_is_left_running_and_taken_ports_are_avoided(own):
    run, started = start_a_job_that_leaves_a_stray()
    time.sleep(SECONDS_TO_SAVE)
    kill(*own.daemons.values())
    with socket.create_server(("127.0.0.1", own.ports["slurmctld"])):
        assert practice.up().ports["slurmctld"] != own.ports["slurmctld"]
        assert all(map(is_gone, started))
        assert run.wait(timeout=120).state in ("CANCELLED", "NODE_FAIL")
        assert works()


def test_a_dead_daemons_port_is_taken(own):
    kill(own.daemons["sshd"])
    with socket.create_server(("127.0.0.1", own.ports["sshd"])):
        assert practice.up().running
        assert works()


def test_two_ups_at_once_start_one_cluster(own):
    practice.down()
    command = [sys.executable, "-m", "labkit", "cluster", "up", "--json"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(racer.communicate()[0]) for racer in racers)
    assert first == second
    assert first["running"]


def test_lab_stops_the_cluster_that_it_started(own, folder, tmp_path):
    practice.down()
    command = [sys.executable, "-m", "labkit", "lab", "--no-browser", "--ip=127.0.0.1"]
    runtime = tmp_path / "runtime"
    with subprocess.Popen(command, env=os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime)}) as lab:
        try:
            eventually(lambda: list(runtime.glob("jpserver-*.json")))
            assert practice.status().running
        finally:
            lab.send_signal(signal.SIGHUP)  # the terminal's window is closed
    assert (folder / "my-lessons/01_ssh.ipynb").exists()
    assert not any(practice.status().daemons.values())


def test_a_process_id_that_now_belongs_to_another_program_is_left_alone():
    with subprocess.Popen(["sleep", "60"]) as bystander:
        processes.stop([Started(pid=bystander.pid, birth="an earlier boot/123")])
        assert bystander.poll() is None
        bystander.kill()


def test_daemons_listen_on_loopback_alone(shared):
    sockets = [s for s in psutil.net_connections("inet") if s.status == psutil.CONN_LISTEN]
    pids, ports = shared.daemons.values(), set(shared.ports.values())
    ours = [s.laddr for s in sockets if s.pid in pids or s.laddr.port in ports]
    assert {address.port for address in ours} == ports
    assert {address.ip for address in ours} == {"127.0.0.1"}


@pytest.mark.environment
def test_mpi_ranks_under_srun_listen_on_loopback_alone(local):
    program = (
        "from mpi4py import MPI; import psutil; MPI.COMM_WORLD.allreduce(1); "
        "ips = {s.laddr.ip for s in psutil.Process().net_connections()}; "
        "print(sorted(ips - {'127.0.0.1', '::1'}), end='')"
    )
    run = local.submit(Job(f"python -c {shlex.quote(program)}", nodes=2, tasks=2)).wait()
    assert run.output() == "[][]"


def test_each_cluster_counts_its_jobs_from_a_number_of_its_own(local):
    assert len({State().first_job_id for _ in range(5)}) > 1
    assert 0 <= int(local.submit(Job("true")).id) - State.load().first_job_id < 1000


def test_a_login_with_a_terminal(practice_cluster):
    site = labkit.connect("practice-ssh").site
    ssh = [site.ssh_program, "-F", site.ssh_config, "-tt", site.host]
    typed = "srun --pty bash -c 'echo on $SLURMD_NODENAME $(tty)'; exit\n"
    result = subprocess.run(ssh, input=typed, capture_output=True, text=True, timeout=60)
    assert " /dev/pts/" in result.stdout.partition("on cpu")[2]


@pytest.mark.root
@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as a second user")
def test_another_user_can_neither_submit_nor_log_in(folder, second_home, monkeypatch):
    def as_nobody(command):
        options = {"user": "nobody", "cwd": public, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", command], env={"PATH": os.defpath}, **options)

    # Everything around the practice folder is open, so that only labkit's own guards count.
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o777)
        monkeypatch.setenv("LABKIT_HOME", f"{public}/home")
        if (unpacked := second_home / "practice/programs").exists():
            for copy in ("home/practice/programs", "programs"):
                shutil.copytree(unpacked, f"{public}/{copy}", symlinks=True)
        status = practice.up()
        try:
            # The other user has a copy of the programs and of slurm.conf, and no more.
            link = str(State.load().link)
            for name in ("etc/slurm.conf", "bin/sbatch"):
                text = (
                    Path(link, name).read_text().replace(f"{link}/programs", f"{public}/programs")
                )
                text = text.replace(f"{link}/etc", public).replace("[ ! -O", "[ ! -d")
                Path(public, Path(name).name).write_text(text)
            shutil.copy(f"{link}/etc/hosts", public)
            Path(public, "hosts").chmod(0o644)
            assert as_nobody("sh sbatch --version").stdout.startswith("slurm")
            assert "Munge encode failed" in as_nobody("sh sbatch --wrap=true").stderr
            assert labkit.connect().jobs(ended=True) == []

            assert as_nobody(f"ls {status.folder}").returncode != 0
            ssh = "ssh -F none -i key -oBatchMode=yes -oStrictHostKeyChecking=no"
            ssh += f" -oUserKnownHostsFile=known -p {status.ports['sshd']}"
            assert as_nobody("ssh-keygen -q -t ed25519 -N '' -f key").returncode == 0
            for user in ("nobody", "root"):
                assert "Permission denied" in as_nobody(f"{ssh} {user}@127.0.0.1 true").stderr
        finally:
            practice.down()


def test_env_makes_plain_sbatch_work(practice_cluster, folder):
    script = f'eval "$({shlex.quote(sys.executable)} -m labkit cluster env)"; srun labkit --help'
    result = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert "Usage: labkit" in result.stdout


def put_on_path(monkeypatch, folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_a_real_sites_slurm_is_never_shadowed(practice_cluster, folder, monkeypatch):
    monkeypatch.setenv("PATH", practice.environment()["PATH"])
    assert programs.real_site_sbatch() is None  # our own wrappers are no real site
    put_on_path(monkeypatch, folder, "sbatch", "exit 1")
    for command in (["cluster", "env"], ["lab"]):
        result = run_labkit(*command)
        assert result.returncode != 0
        assert "real cluster" in result.stderr
        assert "export" not in result.stdout
    assert "export PATH=" in run_labkit("cluster", "env", "--force").stdout


def test_where_it_cannot_run_it_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("LABKIT_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PracticeError, match=r"(?s)lacks: .*sbatch.*Install.*--site"):
        practice.up()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(PracticeError, match=r"(?s)WSL.*container.*--site"):
        practice.up()


def test_a_failed_download_leaves_no_half_of_the_programs(monkeypatch, tmp_path):
    put_on_path(monkeypatch, tmp_path, "apt-get", "echo 'E: Failed to fetch'; exit 100")
    with pytest.raises(PracticeError, match=r"(?s)E: Failed to fetch.*Check your network"):
        packages.fetch(tmp_path / "programs", print)
    assert not (tmp_path / "programs").exists()


def test_a_card_without_the_gpu_packages_is_pointed_out(monkeypatch, tmp_path):
    put_on_path(monkeypatch, tmp_path, "nvidia-smi", "echo 'GPU 0: A'; echo '  MIG 1g Device 0'")
    assert gpus.count_cards() == 1
    assert "SIMULATED" in gpus.describe(0)
    assert "make gpu" in gpus.describe(0)


def test_a_program_in_a_session_of_its_own_ends_with_its_job(local):
    """Jupyter starts each kernel so."""
    run = local.submit(labkit.Job("setsid sleep 300 & echo $!; wait", memory="100M"))
    process = psutil.Process(int(eventually(run.output)))
    run.cancel()
    eventually(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
