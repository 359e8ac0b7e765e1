"""The commands in the manual's code blocks that test_docs.py does not run, and the tests that do.

They are slow, or would disturb the cluster that the tests share. conftest.py watches each of
these tests, and fails it if it ends without having run its commands.
"""

import subprocess
from contextlib import contextmanager, nullcontext

import pexpect
import pytest
from typer.testing import CliRunner

_NEW_SITE = "test_site_commands.py::test_from_an_empty_site_to_a_healthy_one"
ELSEWHERE = {
    "labkit cluster down": "test_practice.py::test_up_and_down_can_be_repeated_and_leave_nothing",
    "labkit site init": _NEW_SITE,
    "labkit site use": "test_site_commands.py::test_one_file_serves_each_student",
    "labkit site install": _NEW_SITE,
    "labkit doctor": _NEW_SITE,
    "labkit login": "test_ssh.py::test_one_login_is_shared_and_nothing_else_ever_asks",
    "labkit run 06_mpi.ipynb": "test_run.py::test_a_lesson_runs_on_a_node_and_submits_its_own_jobs",
}


def begins_with(line, command):
    return f"{line} ".startswith(f"{command} ")


@contextmanager
def holding_to_its_commands(test):
    """Fail unless the block runs every command that ELSEWHERE leaves to this test."""
    owed = [command for command, name in ELSEWHERE.items() if name == test]
    with _labkit_commands() if owed else nullcontext([]) as lines:
        yield
    if missed := [each for each in owed if not any(begins_with(line, each) for line in lines)]:
        pytest.fail(f"tests/run_elsewhere.py says that this test runs {missed}. It ran {lines}.")


@contextmanager
def _labkit_commands():
    """Yield a list of the `labkit` commands that are run: here, in a process or in a terminal."""
    lines = []

    def watch(owner, method, words_of):
        real = getattr(owner, method)

        def watched(self, *arguments, **options):
            words = [str(word) for word in words_of(*arguments)]
            if "labkit" in words:
                lines.append(" ".join(words[words.index("labkit") :]))
            return real(self, *arguments, **options)

        patch.setattr(owner, method, watched)

    with pytest.MonkeyPatch.context() as patch:
        watch(CliRunner, "invoke", lambda app, words: ["labkit", *words])
        watch(subprocess.Popen, "__init__", lambda words=(), *_: words)
        watch(pexpect.spawn, "__init__", lambda program, words=(), *_: words)
        yield lines
