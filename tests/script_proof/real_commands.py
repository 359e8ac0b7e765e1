"""Give a command, a Host block or a modulefile to the real tool, and return what happened."""

import os
import pty
import shlex
import shutil
import subprocess
import threading

from labkit.practice import config
from tests.script_proof.real_jobs import (
    PATIENCE,
    Undecided,
    fields,
    files_in,
    new_case,
    records,
    runs_in,
    wait_for_the_end,
)
from tests.stand_in_programs import stand_in

RESULTS = {"results": None, "results/a.txt": "a\n", "results/more": None, "results/more/b": "b\n"}
HITS = "785 hits\n"
UNI = """Host uni
    HostName login.example.org
    User s1234
    Port 2222
    IdentityFile ~/.ssh/id_uni
    ProxyJump s1234@gate.example.org
"""
# Every connection from the laptop goes through `network`, so none leaves this computer.
LAPTOP_SETTINGS = """
Host *
    ProxyCommand network %h %p
    IdentityFile {keys}/gate
    IdentityAgent none
    BatchMode yes
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    KexAlgorithms curve25519-sha256
    LogLevel ERROR
"""
NETWORK = """[ "${{1,,}}:$2" = gate.example.org:22 ] && exec {gateway}
echo "No route to $1, port $2" >&2; exit 1"""
# Behind the gateway, the login node is the practice sshd. The gateway opens no other address.
SSH = """for word; do
    case ${{word,,}} in login.example.org:2222 | '[login.example.org]:2222') word={login};; esac
    words+=("$word")
done
LD_PRELOAD={nss} exec -a "$0" {ssh} -F "$HOME/.ssh/config" "${{words[@]}}"
"""

_remote_home, _node17 = threading.Lock(), threading.Lock()


def _shell(command, folder, environment):
    try:
        reply = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired as error:
        raise Undecided("the command did not end") from error
    return {"status": reply.returncode, "output": reply.stdout, "errors": reply.stderr}


def _fill(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).mkdir() if text is None else (folder / name).write_text(text)


def on_the_laptop(site, host_block, command):
    """Run a command with real ssh and scp, where the login node lies behind a gateway."""
    with new_case(site) as case, _remote_home:
        keys, tools, home = site.folder / "keys", case / "bin", case / "home"
        _fill(site.folder / "s1234", {"project": None})
        _fill(site.folder / "s1234/project", RESULTS | {"other.txt": "other\n"})
        _fill(case / "work", {})
        _fill(home / ".ssh", {"config": host_block + LAPTOP_SETTINGS.format(keys=keys)})
        shutil.copy(keys / "id_uni", home / ".ssh")
        (case / "passwd").write_text(f"student:x:{os.getuid()}:{os.getgid()}::{home}:/bin/bash\n")
        login = f"127.0.0.1:{site.state.ports['sshd']}"
        nss = config.program(site.state, "libnss_wrapper.so")
        ssh = stand_in(tools, "ssh", SSH.format(login=login, nss=nss, ssh=shutil.which("ssh")))
        stand_in(tools, "scp", f'exec {shutil.which("scp")} -S {ssh} "$@"')
        stand_in(tools, "network", NETWORK.format(gateway=site.gateway_command()))
        environment = site.environment(case) | {
            "PATH": f"{tools}:/usr/bin:/bin",
            "USER": "student",
            "NSS_WRAPPER_PASSWD": str(case / "passwd"),
            "NSS_WRAPPER_GROUP": str(site.etc / "group"),
        }
        return _shell(command, case / "work", environment) | {"work": files_in(case / "work")}


def in_a_terminal(site, command):
    """Type a command in a terminal, then a line for the shell that it should open."""
    with new_case(site) as case:
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, b'python in_the_shell.py "${BASH_VERSION:+bash}"; exit\n' * 4)
            with subprocess.Popen(
                ["setsid", "--wait", "--ctty", "bash", "-c", command],
                cwd=case / "work",
                env=site.environment(case),
                stdin=terminal,
                stdout=terminal,
                stderr=terminal,
            ) as shell:
                try:
                    shell.wait(PATIENCE)
                except subprocess.TimeoutExpired as error:
                    shell.kill()
                    raise Undecided("the shell did not end") from error
            os.write(terminal, b"\n")  # so that there is something to read
            screen = os.read(keyboard, 4096).decode(errors="replace")
        finally:
            os.close(keyboard)
            os.close(terminal)
        runs = runs_in(case)
        job_id = runs and runs[0]["environment"].get("SLURM_JOB_ID")
        return {
            "errors": "".join(line for line in screen.splitlines(True) if "exit" not in line),
            "runs": runs,
            "records": records(site, job_id) if job_id else [],
        }


def on_the_login_node(site, command):
    """Run a command where only node17 has /scratch/darts.k3Qx9a, and wait for any job it sends."""
    with new_case(site) as case, _node17:
        _fill(site.node17_scratch / "darts.k3Qx9a", {"hits.txt": HITS, "inside.tmp": ""})
        seen = _shell(command, case / "work", site.environment(case))
        for line in site.run("scontrol", "--oneliner", "show", "job").splitlines():
            if f" WorkDir={case}/work " in f"{line} " and "BatchFlag=1" in line:
                wait_for_the_end(site, fields(line)["JobId"])
        return seen | {"work": files_in(case / "work")}


def loading(site, modulefile):
    """Load a modulefile with Environment Modules, from where lesson 09 saves it."""
    with new_case(site) as case:
        work = case / "work"
        (work / "my-env/bin").mkdir(parents=True)
        _fill(work / "my-modules/my-env", {"1.0": modulefile})
        command = (
            f". {shlex.quote(str(site.etc / 'modules.sh'))}; module use {work}/my-modules; "
            "module load my-env/1.0 && /usr/bin/printenv PATH VIRTUAL_ENV"
        )
        environment = site.environment(case)
        seen = _shell(command, case / "home", environment)
        return seen | {"venv": str(work / "my-env"), "path": environment["PATH"]}
