"""What macOS and Windows need on the way to a real site, as far as Linux can show it.

Neither system runs here. These tests take away what each lacks, and use the real ssh and sshd.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from packaging.requirements import Requirement

import labkit
from labkit.files import script_files
from tests import course, expected
from tests.commands import ROOT
from tests.sites import like_practice
from tests.waiting import eventually

WITHOUT_POSIX = """
import os, signal, sys
# Libraries that know Windows by other means are loaded first.
import IPython, ipywidgets, jinja2, nbformat, numba, matplotlib.pyplot, psutil, typer
for name in ("fcntl", "pwd", "grp", "resource", "termios", "pty"):
    sys.modules[name] = None
for name in ("fork", "killpg", "setsid", "uname", "sched_getaffinity", "mkfifo", "O_PATH"):
    delattr(os, name)
for name in ("SIGHUP", "SIGKILL", "SIGUSR1", "SIGALRM"):
    delattr(signal, name)
import labkit.connection.ssh_client
labkit.connection.ssh_client.CAN_SHARE = False
del os.getuid, os.getgid
"""


def test_the_way_to_a_real_site_needs_nothing_that_windows_lacks(local):
    program = f"""{WITHOUT_POSIX}
import labkit, labkit.cli.jupyter, labkit.cli.lessons, labkit.cli.doctor, labkit.widgets.magics
from labkit import Job, ladder, practice
cluster = labkit.connect({like_practice("practice-ssh")!r})
labkit.made_with(cluster, "Ada")
print(labkit.job_form(Job("echo hello", memory="100M"), cluster).submit().wait().output())
print(bool(labkit.check_answer("02.1", lambda s, c, t: (s * c, s * c * t))))
print(labkit.cli.jupyter.run_to_its_end(["true"], ".", dict(os.environ)))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program]).split() == b"hello True 0".split()
    )


def test_scripts_written_on_windows_reach_the_site_with_linux_line_ends(local, monkeypatch):
    monkeypatch.setattr(script_files, "WRITES_CRLF", True)
    cluster = labkit.connect("practice-ssh")
    Path("in").mkdir()
    Path("job.sh").write_bytes(b"#!/bin/bash\r\n#SBATCH -t 1\r\nin/tool\r\nbash in/a.sh\r\n")
    Path("in/tool").write_bytes(b"#!/bin/sh\r\nwc -c < in/data.csv\r\n")
    Path("in/a.sh").write_bytes(b"true\r\n")
    Path("in/data.csv").write_bytes(b"1\r\n")
    assert cluster.check("job.sh").ok
    job = cluster.submit_script("job.sh", ["in"]).wait()
    assert (job.state, job.output()) == ("COMPLETED", "3\n")


def lesson_01_with(first_lines, folder):
    """Run it on a site that is not called `practice`, where labkit cannot start that cluster."""
    notebook = course.with_model_answers(course.read(course.LESSONS[1]))
    no_cluster = "from labkit.practice import packages, programs, lone_sshd\n"
    no_cluster += "packages.has_apt = lambda: False\nprograms.missing = lambda: ['slurmd']\n"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(no_cluster + first_lines))
    site = like_practice("practice-ssh")
    ran = course.trial_run.run_notebook(notebook, folder.parent / "01.ipynb", folder, site=site)
    assert course.faults(course.LESSONS[1], ran) == []
    return course.printed(ran)


@pytest.mark.needs("ssh")
def test_lesson_01_on_an_ssh_server_by_itself(local, practice_cluster, folder, empty_home):
    """As on macOS. The server is the one that the practice cluster has, installed or unpacked."""
    if os.getuid() == 0:
        pytest.skip("as root, sshd needs a system user of its own")
    programs = Path(practice_cluster.folder, "programs")
    libraries = ":".join(map(str, programs.glob("usr/lib/*-linux-*")))
    found = f":{programs}/usr/sbin:{programs}/usr/lib/openssh"
    set_up = f"os.environ['PATH'] += {found!r}; os.environ['LD_LIBRARY_PATH'] = {libraries!r}"
    said = lesson_01_with(f"import os; {set_up}", folder)
    assert [p for p in expected.LESSONS["01"].PROMISES if not re.search(p, said)] == []
    [home] = re.findall(r"Hello from (.*/labkit-\w+/home)\n", said)
    eventually(lambda: not Path(home).exists())  # the server ended with the kernel


@pytest.mark.needs("ssh")
def test_lesson_01_with_no_ssh_server(local, folder):
    """As on Windows."""
    said = lesson_01_with("lone_sshd.start = lambda folder: None", folder)
    assert "Skipped: this computer has no SSH server" in said and "I see here.txt" in said


@pytest.mark.parametrize(
    ("system", "machine"), [("darwin", "arm64"), ("darwin", "x86_64"), ("win32", "AMD64")]
)
def test_the_lock_has_one_allowed_version_of_each_package_there(system, machine):
    def there(lines):
        settings = {"sys_platform": system, "platform_machine": machine}
        return [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate(settings)]

    pins = there((ROOT / "lock/requirements.txt").read_text().splitlines()[1:])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in there(project["dependencies"]):
        [pin] = [pin for pin in pins if pin.name == wanted.name]
        assert str(pin.specifier).removeprefix("==") in wanted.specifier
