"""Slurm's replies in the forms that the practice cluster does not give."""

import pytest

from labkit.model.records import Status, combine
from labkit.model.units import KIB, MIB
from labkit.schedulers.slurm import accounting, slurm_replies
from labkit.schedulers.slurm.slurm_scheduler import Slurm
from tests.recordings import SLURM_26


def stdout(case):
    return SLURM_26[case]["stdout"]


def test_job_ids():
    assert slurm_replies.job_id(stdout("sbatch_not_parsable")) == "6"
    assert slurm_replies.job_id(stdout("sbatch_parsable_with_cluster")) == "7"
    assert slurm_replies.job_id(stdout("sbatch_test_only")) is None
    assert (
        slurm_replies.job_id("Your quota is 93% full\nSubmitted batch job 12 on cluster x\n")
        == "12"
    )


@pytest.mark.parametrize("case", ["sbatch_controller_down", "squeue_controller_down"])
def test_a_controller_that_is_down(case):
    assert any(sign in SLURM_26[case]["stderr"] for sign in Slurm.down_signs)


def test_exit_codes_are_a_shells():
    assert slurm_replies.exit_code(stdout("scontrol_job_failed")) == 3
    assert slurm_replies.exit_code(stdout("scontrol_job_script_killed_by_signal")) == 137


def test_a_name_with_bars_and_a_reason_with_spaces():
    reply = "5_[1-3]|PENDING||ReqNodeNotAvail, UnavailableNodes:n26|a|b c\nrest of a name\n"
    assert slurm_replies.queue(reply) == [
        Status("5_[1-3]", "a|b c", "PENDING", "ReqNodeNotAvail, UnavailableNodes:n26")
    ]


@pytest.mark.parametrize(
    ("case", "state", "exit_code"),
    [
        ("sacct_timeout", "TIMEOUT", 0),
        ("sacct_cancelled_pending", "CANCELLED", 0),
        ("sacct_array_finished", "FAILED", 1),
        ("sacct_array_cancelled_pending", "CANCELLED", 0),
    ],
)
def test_past_jobs(case, state, exit_code):
    status = combine("1", accounting.past_jobs(stdout(case)))
    assert (status.state, status.exit_code) == (state, exit_code)


def test_an_array_has_not_ended_while_one_task_waits():
    tasks = [Status("5_1", "a", "FAILED"), Status("5_[2-3]", "a", "PENDING")]
    assert combine("5", tasks).state == "PENDING"


def test_the_peak_is_that_of_the_largest_step():
    [usage] = accounting.usage(stdout("sacct_over_memory_srun"))
    assert (usage.peak_memory_bytes, usage.requested_memory_bytes) == (417664 * KIB, 100 * MIB)
    assert usage.cpu_seconds == pytest.approx(1.18)


def test_what_was_not_measured_is_unknown_and_not_zero():
    [usage] = accounting.usage(stdout("sacct_completed_instantly"))
    assert (usage.peak_memory_bytes, usage.memory_efficiency, usage.cpu_efficiency) == (None,) * 3
    assert "0%" not in str(usage)


def test_hardware_of_a_larger_site():
    hardware = slurm_replies.hardware(
        "g1|all*|mixed-|64|512000|gpu:a100:3(S:2,4,7),nsight:no_consume:1|infinite|1-infinite\n"
        "c1|all*|drained*|32|128000|(null)|infinite|1-infinite\n"
        "g1|gpu|mixed-|64|512000|gpu:a100:2(S:0),gpu:v100:1|2-00:00:00|1\n"
    )
    assert [(n.name, n.gpus, n.state) for n in hardware.nodes] == [
        ("g1", 3, "mixed"),
        ("c1", 0, "drained"),
    ]
    assert [(p.name, p.max_nodes, p.max_time_seconds) for p in hardware.partitions] == [
        ("all", 2, None),
        ("gpu", 1, 2 * 86400),
    ]
    assert hardware.partition(None).name == "all"


def test_a_node_that_does_not_respond_has_nothing_free():
    [load] = slurm_replies.node_loads("c1|all*|idle*|0/32/0/32|128000|0|(null)|gpu:0\n")
    assert (load.node.state, load.free_cpus) == ("not responding", 0)


def test_slurms_mark_for_out_of_memory_is_a_kill():
    assert [accounting.shell_exit_code(code) for code in ("0:125", "0:9", "125:0")] == [
        137,
        137,
        125,
    ]
