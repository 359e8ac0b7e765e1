"""`labkit check` and `submit`, with the real sbatch."""

from pathlib import Path

import pytest

from labkit import Job, job_form, parse_script
from labkit.advice.check.for_slurm.on_site import SiteAnswer, findings_on_site
from labkit.errors import JobRefused
from labkit.schedulers.slurm import slurm_replies
from tests.commands import labkit_json, run_labkit
from tests.recordings import SCRIPTS, TRAPS
from tests.sample_jobs import script
from tests.widget_parts import shown


def check(cluster, text):
    Path("job.sh").write_bytes(text.encode())
    return cluster.check("job.sh")


def test_bash_judges_the_syntax_and_runs_nothing(cluster):
    result = check(cluster, script("", 'touch ran\n./pi "$HOME\n./pi'))
    assert [(f.line, f.severity, f.code) for f in result.findings] == [
        (4, "warning", "shell-syntax")
    ]
    assert cluster.shell("test -e ran").exit_code == 1
    assert check(cluster, script("", "shopt -s extglob\nls !(a)")).findings == ()


def test_the_sample_scripts_and_nothing_is_submitted(local):
    before = {job.id for job in local.jobs(ended=True)}
    for case, sample in SCRIPTS.items():
        result = check(local, sample["script"])
        assert result.ok == (sample["sbatch"] == "accepts"), case
        if result.ok:
            expected = [TRAPS[case]] if "trap" in sample else []
            assert [finding.code for finding in result.of("warning")] == expected, case
    assert {job.id for job in local.jobs(ended=True)} <= before


@pytest.mark.parametrize(
    ("options", "code", "limit"),
    [
        ("-p nromal", "invalid-partition", "normal"),
        ("-N3", "too-many-nodes", "2"),
        ("-c64", "too-many-cpus", "4"),
        ("--mem=64G", "too-much-memory", "4G"),
        ("--gres=gpu:1", "too-many-gpus", "gpu"),
        ("-t 99-0", "time-limit-invalid", "normal"),
    ],
)
def test_a_request_past_the_sites_limits(local, options, code, limit):
    [error] = check(local, script(options, "srun hostname")).of("error")
    assert (error.line, error.code) == (2, code)
    assert limit in error.fix


def test_a_refusal_that_only_sbatch_can_give(cluster):
    result = check(cluster, script("--constraint=quantum"))
    assert [(error.line, error.code) for error in result.of("error")] == [(2, "invalid-feature")]
    assert "Invalid feature" in result.sbatch_said


def test_the_log_folder_is_looked_for_on_the_site(cluster):
    text = script("-o check-logs/%j.out")
    assert [finding.code for finding in check(cluster, text).findings] == ["missing-log-folder"]
    cluster.shell("mkdir check-logs")
    assert check(cluster, text).findings == ()
    cluster.shell("rmdir check-logs")


def test_a_pbs_script_is_checked_as_one_but_submitted_only_if_sbatch_takes_it(local):
    result = check(local, "#!/bin/bash\n#PBS -l select=1:mem=1gb:scratch_local=1gb\ntrue\n")
    assert result.ok and "pbs-script" in [finding.code for finding in result.findings]
    with pytest.raises(JobRefused, match="invalid-memory"):
        local.submit_script("job.sh")


@pytest.mark.parametrize(
    ("state", "command", "not_command"),
    [("reserved", "show reservation", "--list-reasons"), ("drained", "--list-reasons", "show res")],
)
def test_nodes_out_of_reach_are_looked_up_in_the_right_place(state, command, not_command):
    hardware = slurm_replies.hardware(f"cpu1|normal*|{state}|4|4096|(null)|1:00:00|1-infinite\n")
    words = "allocation failure: Requested node configuration is not available"
    text = script("")
    answer = SiteAnswer(hardware, False, words, causes=[], missing_folders=[], syntax=[])
    [finding] = findings_on_site(parse_script(text), text, answer)
    assert finding.code == "nodes-unavailable"
    assert command in finding.fix and not_command not in finding.fix


def test_a_job_can_be_checked(local):
    assert local.check(Job("labkit pi", gpus=1)).findings == ()


def test_submit_stops_on_an_error_unless_it_is_forced(local):
    Path("job.sh").write_text(script("--mem=0.2G"))
    with pytest.raises(JobRefused, match=r"(?s)Not submitted.*mem-fraction.*--fix.*--force"):
        local.submit_script("job.sh")
    assert "sbatch did not take the job" in run_labkit("submit", "job.sh", "--force").stderr


def test_the_command_line(local):
    Path("job.sh").write_text(script("--mem=0.5G -c2"))
    [finding] = labkit_json("check", "job.sh", exit_status=1)["findings"]
    assert finding.keys() == {"line", "severity", "code", "message", "fix"}
    reply = labkit_json("check", "job.sh", "--fix")
    assert (reply["findings"], reply["site"], reply["original"]) == ([], "practice", "job.sh.orig")
    expected = {"time_seconds": 300, "memory_bytes": 2**29, "cpus_per_task": 2}
    assert reply["request"].items() >= expected.items()


def test_a_stopped_cluster_does_not_stop_the_check(folder, tmp_path):
    Path("job.sh").write_text(script("-n4"))
    reply = labkit_json("check", "job.sh", LABKIT_HOME=str(tmp_path))
    assert (reply["site"], reply["findings"][0]["code"]) == (None, "idle-tasks")


def test_the_form_shows_warnings_as_they_come_and_go(local):
    form = job_form(Job("labkit pi --workers 4"), local)
    assert [finding.code for finding in form.findings] == ["more-threads-than-cpus"]
    assert "more-threads-than-cpus" in shown(form)
    assert "more-threads-than-cpus" not in shown(form.set(cpus_per_task=4))
