"""Real jobs on the practice cluster, on this machine and through sshd."""

from pathlib import Path
from unittest.mock import patch

import pytest

import labkit
from labkit import Job
from labkit.errors import BadInput, CommandFailed, JobRefused, WaitTimeout
from labkit.model.units import GIB, MIB
from tests.waiting import eventually

HOLD_300_MIB = "python -c 'import time; data = b\"x\" * 300 * 2**20; time.sleep(4)'"


def test_hardware(cluster):
    hardware = cluster.hardware()
    assert [(n.name, n.cpus, n.memory_bytes, n.shards) for n in hardware.nodes] == [
        ("cpu1", 4, 4 * GIB, 0),
        ("cpu2", 4, 4 * GIB, 0),
        ("gpu1", 4, 4 * GIB, 8),
    ]
    assert hardware.partition(None).name == cluster.partition("cpu") == "normal"
    assert hardware.partition("gpu").nodes[0].gpus >= 1


def test_a_failed_job_has_its_code_and_both_streams(cluster):
    run = cluster.submit(Job("echo out; echo é >&2; exit 3", name="my jöb")).wait()
    assert (run.state, run.exit_code, run.output()) == ("FAILED", 3, "out\né\n")
    assert run.status().name == "my jöb"


def test_files_with_awkward_names_go_there_and_back(cluster, folder):
    names = ["a b.txt", 'it\'s "é".txt', "$(touch hacked).txt", "-r", "[x]*.txt", "d [1]/e/f.txt"]
    for name in [*names, "whole/one.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    command = "rm -rf 'out [é]'; mkdir 'out [é]'\n"
    command += "cp -r -- *.txt -r 'd [1]' whole 'out [é]'"
    results = [f"out [é]/{name}" for name in [*names, "whole"]]
    run = cluster.submit(Job(command, inputs=[*names, "whole"], results=[*results, "no"])).wait()
    assert run.state == "COMPLETED", run.output()
    for name in [*names, "whole/one.txt"]:
        assert (folder / "out [é]" / name).read_text() == name
    assert run.missing_results == ["no"]
    assert cluster.shell("test -e hacked").exit_code == 1


def test_a_file_that_was_not_sent_is_missing_over_ssh(local, folder):
    (folder / "unsent.txt").write_text("here")
    job = Job("cat unsent.txt")
    assert local.submit(job).wait().output() == "here"
    assert "No such file" in labkit.connect("practice-ssh").submit(job).wait().output()


def test_a_missing_input_stops_the_submission(cluster):
    with pytest.raises(BadInput, match=r"'absent\.py': not found"):
        cluster.submit(Job("true", name="never", inputs=["absent.py"]))
    assert "never" not in [job.name for job in cluster.jobs(ended=True)]


def test_a_refusal_is_in_sbatchs_words_and_the_script_is_kept(cluster, folder):
    with pytest.raises(JobRefused, match=r"(?s)Memory specification can not be.*kept as big\.sh"):
        cluster.submit(Job("true", name="big", memory="999G"))
    assert "--mem=999G" in (folder / "big.sh").read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xef\xbb\xbf#!/bin/bash\ntrue\n", "byte-order mark"),
        (b"#!/bin/bash\r\ntrue\r\n", "CRLF"),
        ("#!/bin/bash\ntrue\n".encode("utf-16"), "UTF-16"),
        (b"#!/bin/bash\n#SBATCH --mem=4.2G\ntrue\n", "write 4301M"),  # sbatch exits with 255
    ],
)
def test_a_refusal_names_a_cause_that_cannot_be_seen(cluster, folder, content, cause):
    (folder / "job.sh").write_bytes(content)
    with pytest.raises(JobRefused, match=f"(?s)sbatch: error.*{cause}"):
        cluster.submit_script("job.sh")
    assert (folder / "job.sh").read_bytes() == content


def test_old_mac_line_ends_are_named_before_anything_is_sent(local, folder):
    (folder / "job.sh").write_bytes(b"#!/bin/bash\rtrue\r")
    with pytest.raises(BadInput, match="CR alone"):
        local.submit_script("job.sh")


def test_a_hand_written_script_elsewhere_with_logs_of_its_own(cluster, tmp_path):
    script = tmp_path / "-my $(job).sh"
    script.write_text("#!/bin/bash\n#SBATCH -J 'a|b' -o '%x %N.%j' -e err.%j\necho 1; echo 2 >&2\n")
    run = cluster.submit_script(script).wait()
    assert run.status().name == "a|b"
    assert [line for line in run.output().split("\n") if line.isdigit()] == ["1", "2"]


def test_a_script_that_the_student_edited_is_never_overwritten(local, folder):
    assert local.save(Job("echo 1")) == local.save(Job("echo 2")) == Path("job.sh")
    (folder / "job.sh").write_text("my own work")
    assert local.save(Job("echo 3")) == Path("job-2.sh")
    assert (folder / "job.sh").read_text() == "my own work"


def test_an_interrupted_wait_says_that_the_job_goes_on(local):
    run = local.submit(Job("sleep 300"))
    interrupt = patch.object(local.watcher.poller, "ask_if_due", side_effect=KeyboardInterrupt)
    with interrupt, pytest.raises(KeyboardInterrupt, match=f"goes on.*labkit cancel {run.id}"):
        run.wait()
    assert not run.status().ended


def test_wait_list_and_cancel(cluster):
    run = cluster.submit(Job("echo begun; sleep 300", name="nap")).wait_until_started()
    with pytest.raises(WaitTimeout, match=f"labkit cancel {run.id}"):
        run.wait(timeout=0.1)
    assert eventually(run.output) == "begun\n"
    assert (run.id, "RUNNING") in [(job.id, job.state) for job in cluster.jobs()]
    run.cancel()
    assert run.wait().state == "CANCELLED"
    assert run.id not in [job.id for job in cluster.jobs()]
    with pytest.raises(CommandFailed, match="no job 999999"):
        cluster.cancel(999999)
    with pytest.raises(BadInput, match="not a job id"):
        cluster.cancel("--me")


def test_an_array_ends_with_its_last_task_and_fails_with_any(cluster):
    job = Job('echo "task $SLURM_ARRAY_TASK_ID"; [ "$SLURM_ARRAY_TASK_ID" != 9 ]', array="8-11%2")
    run = cluster.submit(job).wait()
    assert (run.state, run.exit_code) == ("FAILED", 1)
    tasks = [line for line in run.output().splitlines() if line.startswith("task")]
    assert tasks == ["task 8", "task 9", "task 10", "task 11"]


def test_tasks_are_spread_evenly_over_the_nodes(local):
    run = local.submit(Job("printenv SLURMD_NODENAME", nodes=2, tasks=4)).wait()
    assert sorted(run.output().split()) == ["cpu1", "cpu1", "cpu2", "cpu2"]


def test_a_long_output_is_cut_and_says_so(cluster):
    output = cluster.submit(Job("seq 100000")).wait().output(limit=13)
    assert output == "[... only the last 13 bytes are shown ...]\n99999\n100000\n"


def test_accounting_knows_the_peak_of_all_tasks(cluster):
    usage = cluster.submit(Job(HOLD_300_MIB, tasks=2, memory="1G")).wait().accounting()
    assert (usage.state, usage.cpus, usage.requested_memory_bytes) == ("COMPLETED", 2, GIB)
    assert 600 * MIB < usage.peak_memory_bytes < 700 * MIB


def test_the_memory_and_time_limits_are_enforced(local):
    slow = local.submit(Job("sleep 600", time=1))
    hungry = local.submit(Job(HOLD_300_MIB, memory="100M")).wait()
    assert hungry.state == "FAILED"
    assert "Exceeded job memory limit" in hungry.output()
    assert slow.wait().state == "TIMEOUT"
    assert "DUE TO TIME LIMIT" in slow.output()


@pytest.mark.parametrize("request_", [{"gpus": 1}, {"shards": 1}])
def test_a_simulated_gpu_says_so(local, practice_cluster, request_):
    output = (
        local.submit(Job("labkit pi --backend cuda --samples 1000", **request_)).wait().output()
    )
    assert "783 hits" in output
    assert output.startswith("[SIMULATED GPU") == practice_cluster.simulated_gpu


def test_the_notebooks_variables_do_not_reach_slurm(local, monkeypatch):
    noise = {"SQUEUE_NAMES": "other", "SLURM_MEM_PER_GPU": "1", "NUMBA_ENABLE_CUDASIM": "1"}
    for name, value in noise.items():
        monkeypatch.setenv(name, value)
    run = local.submit(Job("srun env", memory="100M")).wait()
    assert run.state == "COMPLETED"
    names = {line.partition("=")[0] for line in run.output().splitlines()}
    assert "SLURM_STEP_ID" in names
    assert not names & {*noise, "LD_PRELOAD"}


def test_a_chatty_login_shell_does_not_break_replies(local, labkit_home):
    bashrc = labkit_home / "practice/home/.bashrc"
    bashrc.write_text("echo Welcome; printf 'Quota: 93%%' >&2\n")
    try:
        reply = labkit.connect("practice-ssh").shell("echo mine")
    finally:
        bashrc.unlink()
    assert (reply.stdout, reply.stderr) == ("mine\n", "")


def test_a_site_file_with_a_work_folder_and_set_up_lines(local, folder, tmp_path):
    (folder / "site.toml").write_text(
        f"version = 1\nwork_folder = '{tmp_path}/work'\npath = {list(local.site.path)}\n"
        "setup = ['export GREETING=hello']\npoll_seconds = 0.25\n"
    )
    (folder / "in.txt").write_text("world")
    job = Job('echo "$GREETING $(cat in.txt) $PWD" > out.txt', inputs="in.txt", results="out.txt")
    labkit.connect("site.toml").submit(job).wait()
    assert (folder / "out.txt").read_text() == f"hello world {tmp_path}/work\n"
