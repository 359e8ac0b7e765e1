"""Other projects' captures of production clusters. They are not part of this project."""

import os
import re
from pathlib import Path

import pytest

from labkit.model.units import GIB, MIB
from labkit.schedulers.pbs import nodes_and_queues, pbs_replies
from labkit.schedulers.pbs.pbs_commands import NEXT_REPLY
from labkit.schedulers.slurm import slurm_replies as slurm

pytestmark = [
    pytest.mark.public,
    pytest.mark.skipif("LABKIT_TEST_CAPTURES" not in os.environ, reason="no public captures"),
]


def capture(name):
    return Path(os.environ["LABKIT_TEST_CAPTURES"], name).read_text()


@pytest.mark.parametrize(
    "name",
    [
        "metacentrum-style-running.txt",
        "pbspro-2013-six-jobs.txt",
        "pbspro-gadi-three-jobs.txt",
        "torque-raw-newlines.txt",
        "openpbs-23.06-all-users.json",
        "openpbs-23.06-one-job.json",
    ],
)
def test_every_pbs_job_is_read(name):
    text = capture(f"qstat/{name}")
    letters = re.findall(r'job_state(?: = |":")(\w)', text)
    jobs = pbs_replies.queue(text)
    assert len(jobs) == len(letters) == len(pbs_replies.usage(text)) > 0
    assert [job.state == "RUNNING" for job in jobs] == [letter == "R" for letter in letters]


def test_a_pbs_gpu_node_and_its_job():
    parts = [
        capture("pbsnodes/metacentrum-style-gpu-node.txt"),
        capture("qstat/openpbs-23.06-queues.json"),
        "",
    ]
    [node] = nodes_and_queues.hardware(f"{NEXT_REPLY}\n".join(parts)).nodes
    assert (node.cpus, node.gpus, node.memory_bytes, node.state) == (
        32,
        4,
        128673 * MIB,
        "allocated",
    )
    [usage] = pbs_replies.usage(capture("qstat/metacentrum-style-running.txt"))
    assert (usage.cpus, usage.requested_memory_bytes, usage.elapsed_seconds) == (8, 8 * GIB, 7200)


def test_slurms_gres_and_states():
    rows = [line.split() for line in capture("sinfo/gres-and-state-suffixes.txt").splitlines()]
    reply = "".join(f"{n}|p|{state}|0/8/0/8|1000|0|{has}|{used}\n" for n, has, used, state in rows)
    loads = slurm.node_loads(reply)
    assert (loads[0].node.gpus, loads[0].free_gpus, loads[0].node.state) == (4, 0, "mixed")
    assert all(load.node.state.isalpha() for load in loads)


def test_slurms_queue_and_job():
    rows = [line.split("^^^") for line in capture("squeue/pending-and-running.txt").splitlines()]
    jobs = slurm.queue("".join(f"{r[0]}|{r[1]}|{r[3]}|{r[2]}|{r[12]}\n" for r in rows))
    assert (len(jobs), jobs[1].reason, jobs[1].name) == (len(rows), "Resources", "eq_solve_e4.slm")
    assert slurm.exit_code(capture("scontrol/job-completed-oneline.txt")) == 0
