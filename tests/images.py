"""Build the course's image with Podman, as root, and run containers from it.

No image registry is needed: the base is made from Debian's packages.
"""

import os
import secrets
import shlex
import socket
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path

from tests.commands import run_labkit

# crun, the usual runtime, refuses machines that mix both kinds of cgroup. Podman's usual limits
# are higher than some machines allow.
PODMAN = ["podman", "--runtime=runc"]
LIMITS = ["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
# Whatever this machine needs in order to reach its package mirrors.
SETTINGS = ("/usr/local/share/ca-certificates", "/etc/pip.conf", "/etc/apt/apt.conf.d/99*")


def podman(*words, check=True):
    result = subprocess.run([*PODMAN, *map(str, words)], capture_output=True, text=True)
    assert not (check and result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout + result.stderr


def make_base(name, folder, architecture=None):
    files = [file for pattern in SETTINGS for file in Path("/").glob(pattern[1:])]
    copy = f'cp -r --parents {shlex.join(map(str, files))} "$1"' if files else "true"
    command = ["mmdebstrap", "--quiet", "--variant=apt", "--include=ca-certificates"]
    command += [f"--essential-hook={copy}", *([f"--arch={architecture}"] if architecture else [])]
    subprocess.run([*command, "bookworm", folder / "base.tar"], check=True)
    podman(
        "import", *([f"--arch={architecture}"] if architecture else []), folder / "base.tar", name
    )


def unpacked_handout(folder):
    assert run_labkit("handout", "--out", folder / "handout.zip").returncode == 0
    with zipfile.ZipFile(folder / "handout.zip") as archive:
        archive.extractall(folder)
    return folder / "cluster-course"


@contextmanager
def image_of(kit):
    """Yield the name of an image of this folder. LABKIT_TEST_IMAGE names one that is built."""
    if built := os.environ.get("LABKIT_TEST_IMAGE"):
        yield built
        return
    name = f"localhost/labkit-test-{secrets.token_hex(3)}"
    try:
        make_base(f"{name}-base", kit.parent)
        arguments = [f"--build-arg=BASE={name}-base", "--layers=false", "--network=host", *LIMITS]
        podman("build", *arguments, "--tag", name, kit)
        yield name
    finally:
        podman("rmi", "--force", name, f"{name}-base", check=False)


@contextmanager
def container(*words):
    """Start a container in the background, and yield its name."""
    name = f"labkit-test-{secrets.token_hex(3)}"
    try:
        podman("run", "--detach", "--name", name, *LIMITS, *words)
        yield name
    finally:
        print(podman("logs", "--tail=60", name, check=False))
        podman("rm", "--force", "--time=0", name, check=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
