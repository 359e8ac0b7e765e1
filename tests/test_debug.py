"""`labkit --debug` and LABKIT_DEBUG show what goes to a site, and what comes back."""

import json

import pytest

from labkit import Job
from tests.commands import run_labkit


def test_the_flag_prints_the_command_and_its_raw_reply_beside_clean_json(cluster):
    result = run_labkit("--debug", "hardware", "--json", "--site", cluster.site.name)
    assert json.loads(result.stdout)["nodes"]
    assert f"\n{cluster.scheduler.hardware().command}\n" in result.stderr
    assert f"[labkit {cluster.site.name}] exit status 0" in result.stderr
    assert "stdout:\ncpu1|normal*|" in result.stderr


@pytest.mark.parametrize("command", [["submit", "job.sh"], ["cluster", "status"]])
def test_the_flag_after_a_command_is_shown_its_place(command):
    result = run_labkit(*command, "--debug")
    assert result.returncode == 2
    assert f"labkit --debug {command[0]} ..." in result.stderr


@pytest.mark.parametrize("value", ["", "0", "false"])
def test_it_is_off_unless_asked_for(local, value):
    assert run_labkit("jobs", LABKIT_DEBUG=value).stderr == ""


def test_a_running_program_can_switch_it_on(cluster, folder, monkeypatch, capsys):
    (folder / "in.txt").touch()
    monkeypatch.setenv("LABKIT_DEBUG", "1")
    job = Job('echo "[$LABKIT_DEBUG]"; touch out.txt', inputs="in.txt", results="out.txt")
    assert cluster.submit(job).wait().output() == "[]\n"
    cluster.shell(r"printf '\033[2J' >&2; exit 3")
    printed = capsys.readouterr()
    for words in (
        ":\nin.txt\n",
        "sbatch job.sh",
        "Submitted batch job",
        ":\nout.txt\n",
        "status 3",
    ):
        assert words in printed.err
    assert "stderr:\n\\x1b[2J" in printed.err
    assert printed.out == ""
