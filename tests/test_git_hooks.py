"""What `make hooks` sets up, tried with the real git and pre-commit in a repository of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from tests.commands import ROOT, make

pytestmark = pytest.mark.needs("git")

LESSON = Path("notebooks/lesson.ipynb")


def git(*arguments):
    author = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.run(["git", *author, *arguments], capture_output=True, text=True)


def write_lesson(source, **fields):
    nbformat.write(new_notebook(cells=[new_code_cell(source, id="first", **fields)]), LESSON)


@pytest.fixture
def repository(folder, empty_home, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name in ("Makefile", ".gitattributes", ".pre-commit-config.yaml"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / ".ci", ".ci")
    Path(".venv").symlink_to(sys.prefix)
    LESSON.parent.mkdir()
    write_lesson("samples = 10")
    git("init")
    git("add", LESSON, ".pre-commit-config.yaml")
    assert git("commit", "--message=First").returncode == 0
    hooks = make("hooks", folder=folder)
    assert hooks.returncode == 0, hooks.stderr


def test_a_change_to_a_notebook_shows_as_text(repository):
    write_lesson('samples = 10\nprint("π")', metadata={"tags": ["parameters"]})
    assert git("diff").stdout.splitlines()[-4:] == [
        "-# %% code first",
        '+# %% code first {"tags": ["parameters"]}',
        " samples = 10",
        '+print("π")',
    ]
    LESSON.write_text("<<<<<<< HEAD\n")
    assert "+<<<<<<< HEAD" in git("diff").stdout


@pytest.mark.slow
def test_a_lesson_is_committed_only_without_its_outputs(repository):
    write_lesson("print(3)", outputs=[new_output("stream", text="3\n")])
    refused = git("commit", "--all", "--message=Second")
    assert (refused.returncode, "hook id: no-outputs" in refused.stderr) == (1, True)
    write_lesson("print(3)")
    assert git("commit", "--all", "--message=Second").returncode == 0
