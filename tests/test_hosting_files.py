"""The files for containers and hubs agree with each other, and with the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from labkit.practice.packages import PACKAGES
from tests.commands import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["Dockerfile", "docs/classroom.md"])
def test_all_that_the_practice_cluster_would_download_is_installed(file):
    words = set((ROOT / file).read_text(encoding="utf-8").split())
    assert set(PACKAGES) - words == {"patchelf"}  # only unpacked programs need it


def test_compose_publishes_on_loopback_and_mounts_the_images_own_folder():
    [service] = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"].values()
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    assert f".:{re.findall('WORKDIR (.+)', DOCKERFILE)[-1]}:z" in service["volumes"]


def test_the_dev_container_names_the_images_user_and_python():
    settings = json.loads((ROOT / ".devcontainer/devcontainer.json").read_text())
    assert f"ARG NB_USER={settings['remoteUser']}\n" in DOCKERFILE
    python = settings["customizations"]["vscode"]["settings"]["python.defaultInterpreterPath"]
    assert f"PATH={python.removesuffix('/python')}:" in DOCKERFILE


def test_an_image_of_a_clone_gets_no_answers_and_no_students_work():
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    assert rules[0] == "*"
    assert not {"!tests", "!my-lessons", "!submissions", "!grades", "!.git"} & set(rules)


def test_the_scripts_are_plain_sh():
    scripts = [ROOT / "lock/install.sh", ROOT / "hosting/start-container.sh"]
    shellcheck = Path(sys.executable).with_name("shellcheck")
    assert subprocess.run([shellcheck, "--shell=sh", *scripts]).returncode == 0
