"""An instructor adopts a cluster: the examples, site init, use and install, and the doctor."""

import json
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pexpect
import psutil
import pytest

import labkit
from labkit import Job, check_script
from labkit.errors import BadInput
from labkit.files.folders import example_sites
from labkit.files.toml_files import read_toml
from labkit.jobs.receipts import Receipt
from labkit.model.preferences import Preferences
from labkit.model.site import load_site
from labkit.montecarlo import count_hits
from labkit.runs.plan import Plan
from labkit.schedulers.templates import render
from labkit.site_setup import trial_jobs
from tests.commands import json_here, run_here
from tests.recordings import DATA
from tests.sites import like_practice
from tests.waiting import eventually

EXAMPLES = example_sites()
JOBS = [{}, {"cpus_per_task": 2}, {"gpus": 1}, {"nodes": 2, "tasks": 2}, {"array": "0-3"}]


@pytest.fixture(autouse=True)
def no_preferences(labkit_home):
    yield
    (labkit_home / "preferences.toml").unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("kind", "directives"),
    [
        ("keys", ["--partition=gpu-v100", "--gres=gpu:1"]),
        ("shards", ["--gres=shard:1", "--mem-per-cpu=1G"]),
        ("account", ["--account=hpc101", "--qos=teaching", "--mem-per-cpu=4G", "=s1@example.org"]),
        ("pbs", ["-q gpu", "select=1:ncpus=1:ngpus=1:scratch_local=2gb"]),
    ],
)
def test_each_example_writes_clean_scripts(kind, directives):
    site = load_site(EXAMPLES[kind]).for_user("s1")
    assert site.host.endswith(".example.org")
    assert all(each in render(Job("true", gpus=1, scratch="2G"), site) for each in directives)
    for fields in JOBS:
        text = render(Job("python pi.py", scratch="1G", **fields), site)
        assert check_script(text, site.scheduler).of("error", "warning") == []
        shellcheck = [Path(sys.executable).with_name("shellcheck"), "--exclude=SC1091", "-"]
        subprocess.run(shellcheck, input=text, text=True, check=True)


@pytest.mark.parametrize("kind", ["keys", "shards", "account"])
def test_each_slurm_example_runs_with_the_practice_clusters_names(local, kind):
    keys = tomllib.loads(EXAMPLES[kind].read_text())
    for name in ("host", "partitions", "work_folder", "ssh_options", "qos"):
        keys.pop(name, None)
    keys["setup"] = ["module() { :; }; source() { :; }; conda() { :; }", *keys.get("setup", [])]
    cluster = labkit.connect(like_practice("practice-ssh", **keys))
    run = cluster.submit(Job('echo "$CUDA_VISIBLE_DEVICES $TMPDIR"', gpus=1, scratch="1M")).wait()
    gpu, scratch = run.output().splitlines()[-1].split(" ")
    assert (run.state, gpu in ("0", "1")) == ("COMPLETED", True)
    assert "/job." in scratch
    assert not Path(scratch).exists()


def test_a_hand_written_script_gets_the_account_and_a_warning(local, folder):
    keys = {"account": "course", "whole_node_by_default": True, "memory_per_cpu": "100M"}
    cluster = labkit.connect(like_practice("practice", **keys))
    for own, line in (("", "sbatch --account=course a.sh"), ("#SBATCH -A mine\n", "sbatch a.sh")):
        (folder / "a.sh").write_text(f"#!/bin/bash\n{own}hostname\n")
        job = cluster.submit_script("a.sh").wait()
        assert (job.sbatch_line, job.state) == (line, "COMPLETED")
    assert "whole-node" in [finding.code for finding in cluster.check("a.sh").findings]
    for command in ("sbatch -v --test-only --wrap=true", "srun -v --test-only true"):
        assert re.search("account +: course", cluster.shell(command).stderr)


def test_a_job_can_wait_for_others(local):
    good, bad = (local.submit(Job(command, memory="100M")) for command in ("sleep 1", "false"))
    after = [
        local.submit(Job("true", memory="100M", after=jobs)) for jobs in (good, [good, bad.id])
    ]
    assert [job.wait().state for job in after] == ["COMPLETED", "CANCELLED"]


def test_own_templates_and_limits(local, folder):
    (folder / "ours").mkdir()
    template = folder / "ours/job.sh.j2"
    template.write_text(
        '{% extends "labkit/job.sh.j2" %}{% block directives %}#SBATCH --comment=x\n{% endblock %}'
    )
    limits = {"time": "01:00:00", "memory": "1G", "gpus": 0}
    site = like_practice("practice", templates="ours", limits=limits)
    form = labkit.job_form(Job("true", time="61", memory="1025M"), labkit.connect(site))
    assert form.problems.keys() == {"time", "memory"}
    assert "--comment=x" in form.set(time="60", memory="1G", cpus_per_task=2).script
    assert run_here("handout", "--site", site).returncode == 0
    assert b"cluster-course/ours/job.sh.j2" in (folder / "handout.zip").read_bytes()
    template.write_text("{% if %}")
    with pytest.raises(BadInput, match=r"job\.sh\.j2, line 1"):
        labkit.connect(site).script(Job("true"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("acount = 'a'", "acount: There is no such key. Did you mean account?"),
        ("[limits]\nnode = 1", "limits.node: There is no such key. Did you mean nodes?"),
        ("[limits]\nqos = 'a'", "Move it above the line [limits]"),
        ("[partitions]\ncpu = 'a'\naccount = 'b'", "Move account above"),
        ("scheduler = 'PBSPro'", "Did you mean pbs?"),
        ("setup = 'module load x'", "setup: Write a list"),
        ("memory_per_cpu = '4.2G'", "write 4301M"),
        ("mpi_launcher = 'srun\u00a0--mpi=pmi2'", "no pasted spaces"),
        ("password = 'x'", "password: There is no such key"),
        ("ssh_options = ['StrictHostKeyChecking=no']", "Remove StrictHostKeyChecking"),
        ("scheduler = 'pbs'\nqos = 'a'", "Remove them for PBS"),
        ("whole_node_by_default = true", "Add memory_per_cpu"),
        ("templates = 'nowhere'", "no folder"),
    ],
)
def test_a_mistake_names_the_key_and_the_way_out(folder, text, words):
    (folder / "a.toml").write_text(f"version = 1\n{text}")
    result = run_here("site", "show", "--site", "a.toml")
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_one_file_serves_each_student(folder, tmp_path, monkeypatch):
    assert run_here("site", "init", "--example", "account").returncode == 0
    assert run_here("site", "init", "--example", "pbs").returncode == 2
    assert run_here("site", "use", "site.toml", "--user", "s1234").returncode == 0
    monkeypatch.chdir(tmp_path)
    shown = json.loads(run_here("site", "show", "--json").stdout)
    assert (shown["user"], shown["work_folder"]) == ("s1234", "/scratch/s1234/course")
    assert (folder / "site.toml").read_text() == EXAMPLES["account"].read_text()


def test_the_first_lab_asks_a_student_for_their_name(local, folder):
    site = like_practice("practice-ssh")
    lab = pexpect.spawn(sys.executable, ["-m", "labkit", "lab", "--site", site], timeout=60)
    lab.expect("Your user name on practice")
    lab.sendline("s1234")
    lab.expect("Could not log in as s1234")
    lab.close()
    assert json.loads(run_here("site", "show", "--site", site, "--json").stdout)["user"] == "s1234"


def test_released_formats_open_whole():
    assert Receipt.model_validate_json((DATA / "receipt-v1.json").read_bytes()).results == [
        "pi.json"
    ]
    assert Plan.model_validate_json((DATA / "run-v1.json").read_bytes()).points[1] == {"seed": 2}
    users = read_toml(DATA / "preferences-v1.toml", Preferences, "").users
    assert users == {"login.example.org": "s1234"}


def doctor(site, status, *options):
    reply = json_here("doctor", "--site", site, *options, status=status)
    return {check.pop("name"): check for check in reply["checks"]}


def test_from_an_empty_site_to_a_healthy_one(local, folder, labkit_home):
    """The site has Slurm and the system's Python, and nothing of the course."""
    slurm = local.site.path[0]
    way_in = like_practice("practice-ssh", "way.toml", path=[slurm])
    assert run_here("site", "init", "--site", way_in).returncode == 0
    drafted = (folder / "site.toml").read_text()
    site = load_site("site.toml")
    assert (site.partitions, site.memory_per_cpu) == ({"cpu": "normal", "gpu": "gpu"}, "512M")
    (folder / "site.toml").write_text(re.sub("environment.*", "poll_seconds = 0.25", drafted))
    assert "labkit site install" in doctor("site.toml", 1)["python"]["fix"]
    try:
        for words in ("It is built", "up to date already"):
            result = run_here("site", "install", "--site", "site.toml")
            assert (result.returncode, words in result.stderr) == (0, True), result.stderr
            assert "exact count" in result.stdout
        code = "import numba, labkit; print(numba.__version__, labkit.__file__)"
        there = labkit.connect("site.toml").shell(f"python -c '{code}'").stdout
        assert there.startswith(f"{version('numba')} {labkit_home}/practice/home/.labkit-env/")
        checks = doctor("site.toml", 0)
    finally:
        shutil.rmtree(labkit_home / "practice/home/.labkit-env", ignore_errors=True)
    assert list(checks) == [
        *("key", "login", "work folder", "quota", "scheduler", "set-up", "partitions"),
        *("reservations", "limits", "account", "python"),
        *("one-node job", "two-node MPI job", "GPU job", "accounting"),
    ]
    assert "cpu[1-2], with the exact count, 785,856" in checks["two-node MPI job"]["message"]
    assert "# Drafted by" in (folder / "site.toml").read_text()
    assert sorted(file.name for file in folder.iterdir()) == ["site.toml", "way.toml"]


def test_an_environment_that_is_installed_for_everyone(local, folder):
    site = like_practice("practice-ssh", path=[local.site.path[0]])
    assert run_here("site", "install", "--site", site, "--use", "/nowhere").returncode == 1
    assert load_site(site).environment is None
    assert run_here("site", "install", "--site", site, "--use", sys.prefix).returncode == 0
    assert load_site(site).environment == sys.prefix


@pytest.mark.parametrize(
    ("keys", "name", "fix"),
    [
        ({"ssh_options": ["User=nobody"]}, "login", "labkit login"),
        ({"work_folder": "/proc/none"}, "work folder", "work_folder"),
        ({"scheduler": "pbs"}, "scheduler", "scheduler"),
        ({"partitions": {"cpu": "short"}}, "partitions", "normal, gpu"),
        ({"partitions": {"cpu": "normal", "gpu": "normal"}}, "partitions", "one of: gpu"),
        ({"setup": ["source /nowhere", "true"]}, "set-up", "setup"),
        ({"memory_per_cpu": "500G"}, "account", "memory_per_cpu"),
        ({"environment": "~/none"}, "python", "site install"),
        ({"setup": ["export SBATCH_RESERVATION=none-such"]}, "account", "reservation"),
        ({"partitions": {"cpu": "normal"}, "mpi_launcher": "env"}, "two-node MPI job", "launcher"),
    ],
)
def test_the_doctor_names_what_is_wrong(local, keys, name, fix):
    checks = doctor(like_practice("practice-ssh", **keys), 1)
    assert next(each for each, check in checks.items() if not check["ok"]) == name
    assert fix in checks[name]["fix"].lower(), checks[name]
    if "GPU job" in checks:
        assert (checks["GPU job"]["ok"], checks["GPU job"]["message"][:9]) == (True, "Not tried")


def test_the_doctor_finds_a_key_that_is_too_open(local, tmp_path):
    (tmp_path / "key").write_text("not really a key")
    options = [f"IdentityFile={tmp_path / 'key'}"]
    checks = doctor(like_practice("practice-ssh", ssh_options=options, partitions={}), 1)
    assert (checks["key"]["fix"], checks["login"]["ok"]) == (f"Run: chmod 600 {tmp_path}/key", True)


def test_on_the_login_node_the_same_file_needs_no_ssh(local, folder, monkeypatch):
    site = like_practice("practice", host="login.example.org", ssh_program="false")
    monkeypatch.setenv("LABKIT_HERE", "1")
    assert labkit.connect(site).submit(Job("pwd", memory="100M")).wait().output() == f"{folder}\n"


@pytest.mark.needs("ssh")
def test_jupyterlab_inside_a_job(local, folder):
    """Its tunnel works, and neither a kernel's jobs nor a terminal's inherit the job's request."""
    job = local.submit(Job("labkit lab mine", cpus_per_task=2, memory_per_cpu="600M", gpus=1))
    found = eventually(
        lambda: re.search(r"ssh -N -L (\d+):(\S+) \S+@\S+\n.*\n.*token=(\w+)", job.output())
    )
    remote = labkit.connect("practice-ssh").site
    forward = [
        "ssh",
        "-F",
        remote.ssh_config,
        "-N",
        "-L",
        f"{folder.parent}/s:{found[2]}",
        remote.host,
    ]
    with subprocess.Popen(forward) as tunnel:
        try:
            eventually(lambda: "is running at" in job.output() and (folder.parent / "s").exists())
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(folder.parent / "s"))
                client.sendall(
                    f"GET /api/status?token={found[3]} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode()
                )
                assert client.recv(12) == b"HTTP/1.1 200"
        finally:
            tunnel.terminate()
    [server] = [
        c
        for c in psutil.net_connections()
        if c.laddr[1:] == (int(found[1]),) and c.status == "LISTEN"
    ]
    variables = psutil.Process(server.pid).environ()
    job.cancel()
    assert [name for name in variables if name.startswith("SLURM_")] == ["SLURM_CONF"]
    code = "import labkit; print(labkit.connect().submit(labkit.Job('echo =$CUDA_VISIBLE_DEVICES=', tasks=2, memory='100M')).wait().output())"  # noqa: E501
    inner = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert inner.split() == ["==", "=="]


def test_the_doctors_right_counts_are_the_streams():
    counted = {n: count_hits(n, trial_jobs.SEED, backend="numpy") for n in trial_jobs.RIGHT_HITS}
    assert counted == trial_jobs.RIGHT_HITS
