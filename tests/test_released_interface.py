"""Every name, signature, command and flag of each release is still there, and means the same."""

import subprocess
import sys

import pytest

from tests.releases import RELEASES, command_line, python_interface, read_json

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_the_first_release_is_recorded():
    assert "91d7386" in [folder.name for folder in RELEASES]


@each_release
def test_python_programs_still_work(release):
    old = read_json(release / "python.json")
    assert python_interface.breaks(old, python_interface.describe(old["names"])) == []


@each_release
def test_exported_names_are_still_exported(release):
    exported = read_json(release / "python.json")["exported"]
    assert sorted(set(exported) - set(python_interface.public_names())) == []


def test_importing_labkit_is_enough_to_reach_its_public_modules():
    program = "import labkit; labkit.errors, labkit.ladder, labkit.montecarlo, labkit.practice"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@each_release
def test_command_lines_still_work(release):
    assert command_line.breaks(read_json(release / "commands.json"), command_line.describe()) == []
