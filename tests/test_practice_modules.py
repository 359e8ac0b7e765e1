"""The practice cluster's `module` is its own, also on a computer that has another one."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
import websocket

import labkit
from labkit import Job
from labkit.practice.state import port_is_free
from tests.tools import LMOD_PROFILE, need
from tests.waiting import eventually

PYTHON = f"python/{sys.version_info.major}.{sys.version_info.minor}"
# Each line prints one line. The last two are about a script that the shell starts in its turn.
QUESTIONS = f"""\
module --version 2>&1 | grep -o 'Modules [A-Za-z]*'
ml --version 2>&1 | grep -o 'Modules [A-Za-z]*'
echo "$MODULEPATH" | sed 's|^/tmp/labkit-[^:]*$|only the cluster|'
module load {PYTHON}; echo "$LOADEDMODULES"
bash -c "module --version 2>&1 | grep -o 'Modules [A-Za-z]*'"
bash -c 'echo "$LOADEDMODULES"'
"""
OURS = "Modules Release"  # Lmod says "Modules based on Lua"
ANSWERS = [OURS, OURS, "only the cluster", PYTHON, OURS, PYTHON]


@pytest.fixture(params=["Lmod", "Environment Modules"])
def profile(request, practice_cluster, tmp_path):
    """A line of bash that sets up the computer's own program, and loads a module with it."""
    (tmp_path / "own/editor").mkdir(parents=True)
    (tmp_path / "own/editor/1").write_text("#%Module\nsetenv EDITOR ed\n")
    load = f"module use {shlex.quote(str(tmp_path / 'own'))}; module load editor/1"
    if request.param == "Lmod":
        need("Lmod")
        return f"unset MODULEPATH_ROOT; . {LMOD_PROFILE}; {load}"
    # Debian cannot install both. This is its package as labkit unpacked it, set up as its own
    # profile does it. Only the function that it defines must be pointed at the unpacked files.
    program = shlex.quote(f"{practice_cluster.folder}/bin/modulecmd")
    return (
        f'export MODULEPATH=; eval "$({program} bash autoinit)"; '
        f'_module_raw() {{ eval "$({program} bash "$@")"; }}; {load}'
    )


@pytest.fixture
def after_a_login(profile, monkeypatch):
    """Give this process the variables that a shell has after it has read `profile`."""
    listing = subprocess.check_output(["bash", "-c", f"{profile}; env -0"], text=True)
    for name, _, value in (entry.partition("=") for entry in listing.split("\0") if entry):
        monkeypatch.setenv(name, value)
    assert os.environ["LOADEDMODULES"] == "editor/1" and os.environ["MODULESHOME"]


def test_in_a_site_cell_and_in_a_job(cluster, after_a_login):
    assert cluster.shell(QUESTIONS).stdout.splitlines() == ANSWERS
    run = cluster.submit(Job(QUESTIONS, memory="100M")).wait()
    assert run.output().splitlines() == ANSWERS


@pytest.mark.parametrize("first_line", ["#!/bin/bash", "#!/bin/bash -l", "#!/bin/bash -eu"])
def test_in_a_job_from_plain_sbatch(local, after_a_login, empty_home, first_line):
    """Nothing of labkit's runs before the job, so it inherits all that the shell had."""
    Path("job.sh").write_text(f"{first_line}\n{QUESTIONS}")
    sbatch = [f"{local.site.path[0]}/sbatch", "--mem=100M", "--output=log", "job.sh"]
    subprocess.run(sbatch, check=True)
    assert answers_in(Path("log")) == ANSWERS


def answers_in(file):
    eventually(lambda: file.exists() and file.read_text().count("\n") >= len(ANSWERS))
    return file.read_text().splitlines()


@pytest.mark.needs("Lmod")
@pytest.mark.parametrize("first_line", ["#!/bin/bash", "#!/bin/bash -l"])
def test_a_profile_that_is_first_read_on_the_cluster(local, empty_home, monkeypatch, first_line):
    """A login over SSH reads /etc/profile, and so does a script that asks for a login shell."""
    for name in ("MODULEPATH_ROOT", "BASH_ENV"):
        monkeypatch.delenv(name, raising=False)
    Path("job.sh").write_text(f"{first_line}\n{QUESTIONS}")
    assert local.submit_script("job.sh").wait().output().splitlines() == ANSWERS
    site = labkit.connect("practice-ssh").site
    ssh = [site.ssh_program, "-T", "-F", site.ssh_config, site.host]
    assert subprocess.check_output(ssh, input=QUESTIONS, text=True).splitlines() == ANSWERS


@pytest.mark.adapts
def test_after_cluster_env(local, after_a_login):
    script = f'eval "$({shlex.quote(sys.executable)} -m labkit cluster env)"\n{QUESTIONS}'
    assert subprocess.check_output(["bash", "-c", script], text=True).splitlines() == ANSWERS


def test_in_jupyterlabs_terminal(local, profile, after_a_login, empty_home, folder, tmp_path):
    (empty_home / ".bashrc").write_text(f"{profile}\nquestions=questions.sh\n")
    (folder / "questions.sh").write_text(QUESTIONS)
    runtime = tmp_path / "runtime"
    command = [sys.executable, "-m", "labkit", "lab", folder, "--no-browser", "--ip=127.0.0.1"]
    variables = {"JUPYTER_RUNTIME_DIR": str(runtime), "SHELL": "/bin/bash"}
    with subprocess.Popen(command, env=os.environ | variables) as lab:
        try:
            terminal = open_a_terminal(runtime)
            terminal.send(json.dumps(["stdin", '. "./$questions" >log\r']))
            assert answers_in(folder / "log") == ANSWERS
            terminal.close()
        finally:
            lab.terminate()


def open_a_terminal(runtime):
    """Connect to a new terminal as JupyterLab's page does, once its server has started."""
    [file] = eventually(lambda: [f for f in runtime.glob("jpserver-*.json") if f.stat().st_size])
    server = json.loads(file.read_text())
    address, token = f"127.0.0.1:{server['port']}", server["token"]
    with closing(HTTPConnection(address)) as http:
        eventually(lambda: not port_is_free(server["port"]))
        http.request("POST", f"/api/terminals?token={token}", body="{}")
        name = json.load(http.getresponse())["name"]
    url = f"ws://{address}/terminals/websocket/{name}?token={token}"
    return websocket.create_connection(url, http_no_proxy=["127.0.0.1"])


def test_the_users_own_settings_still_reach_a_job(local, folder, monkeypatch):
    (folder / "start-up").write_text("greeting=hello\n")
    monkeypatch.setenv("HERE", str(folder))
    monkeypatch.setenv("BASH_ENV", "$HERE/start-up")
    monkeypatch.setenv("MODULEPATH", "/my/modules")
    monkeypatch.delenv("MODULESHOME", raising=False)
    Path("job.sh").write_text('#!/bin/bash\necho "$greeting ${MODULEPATH#*:} $LOADEDMODULES"\n')
    reply = local.shell(f"module load {PYTHON}; srun --quiet --mem=100M bash job.sh")
    assert reply.stdout == f"hello /my/modules {PYTHON}\n"


def test_a_traced_job_shows_only_its_own_commands(local):
    Path("job.sh").write_text("#!/bin/bash -x\ntrue\n")
    assert local.submit_script("job.sh").wait().output() == "+ true\n"
