"""PBS's scripts and replies, held against recordings of OpenPBS."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from labkit import Job, check_script
from labkit.advice.check.for_pbs import pbs_findings
from labkit.errors import BadInput, InvalidJob
from labkit.model.records import combine
from labkit.model.site import Site
from labkit.model.units import GIB, KIB
from labkit.schedulers.pbs import nodes_and_queues, pbs_commands, pbs_replies, pbs_values
from labkit.schedulers.pbs.qstat_output import records
from labkit.schedulers.pbs.qsub_script import parse_script
from labkit.schedulers.templates import render
from tests.recordings import PBS

SITE = Site(version=1, name="t", scheduler="pbs", partitions={"cpu": "default", "gpu": "gpu"})


def stdout(case):
    """As a connection hands it over."""
    return PBS[case]["stdout"].encode(errors="surrogateescape").decode(errors="replace")


def hardware_reply(nodes="pbsnodes_partly_used"):
    return f"{pbs_commands.NEXT_REPLY}\n".join(map(stdout, [nodes, "qstat_queues", "qstat_server"]))


def script_of(case):
    """The recorded script, with qsub's options written as directives above its own."""
    options = shlex.join(shlex.split(PBS[case]["command"])[1:-1])
    return f"#PBS {options}\n{PBS[case]['script']}" if options else PBS[case]["script"]


# Only the server knows its own resources and its limits of the moment. One release takes CRLF.
SERVER_KNOWS = ("unknown_resource", "too_large", "zero_gpus", "disabled", "max_queued", "crlf")
SUBMISSIONS = [
    case
    for case, record in PBS.items()
    if record["script"] is not None
    and case.startswith("qsub")
    and not any(words in case for words in (*SERVER_KNOWS, "route_rejected"))
]


@pytest.mark.parametrize("case", SUBMISSIONS)
def test_check_agrees_with_qsub(case):
    text = script_of(case)
    findings = pbs_findings(parse_script(text), text, nodes_and_queues.hardware(hardware_reply()))
    errors = [finding for finding in findings if finding.severity == "error"]
    assert bool(errors) == (pbs_replies.job_id(stdout(case)) is None), (errors, PBS[case]["stderr"])


@pytest.mark.parametrize(
    "case",
    [
        "mem_4G",
        "mem_no_unit",
        "walltime_bare_number",
        "walltime_two_fields",
        "torque_nodes_ppn",
        "select_twice",
        "directive_after_command",
    ],
)
def test_the_request_is_what_pbs_recorded(case):
    request = parse_script(script_of(f"qsub_{case}")).request
    [job] = records(stdout(f"qstat_x_{case}")).values()
    assert request.tasks * request.cpus_per_task == int(job["Resource_List.ncpus"])
    assert request.memory_bytes == pbs_values.size(job.get("Resource_List.mem", ""))
    assert (request.time_seconds or 86400) == pbs_values.seconds(job["Resource_List.walltime"])


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ("mem_no_unit", "tiny-memory"),
        ("walltime_bare_number", "short-time"),
        ("select_twice", "repeated-option"),
        ("directive_after_command", "ignored-directive"),
        ("sbatch_directives", "ignored-directive"),
        ("crlf", "script-crlf"),
        ("output_jobid_in_directive", "variable-in-directive"),
        ("array_output_fixed_name", "array-one-log"),
        ("never_ncpus", "too-many-cpus"),
        ("never_mem", "too-much-memory"),
        ("never_ngpus", "too-many-gpus"),
        ("never_scatter", "too-many-nodes"),
    ],
)
def test_what_qsub_takes_and_should_not(case, code):
    text = script_of(f"qsub_{case}")
    findings = pbs_findings(parse_script(text), text, nodes_and_queues.hardware(hardware_reply()))
    assert code in [finding.code for finding in findings]


def test_no_false_alarms():
    lines = ["#PBS -l wd,walltime=1:00:00", "#PBS -J 0-9 -o /dev/null -j oe"]
    lines.append("python a.py ${PBS_ARRAY_INDEX:-$SLURM_ARRAY_TASK_ID}")
    assert check_script("\n".join(lines), "pbs").findings == ()


def test_habits_from_slurm():
    text = "  #PBS -l \\\n walltime=1:00:00\nsrun python pi.py\necho $SLURM_JOB_ID\n"
    check = check_script(text, "pbs")
    assert [(f.line, f.code) for f in check.findings] == [
        (3, "no-cd"),
        (3, "slurm-on-pbs"),
        (4, "slurm-on-pbs"),
    ]
    assert check.request.time_seconds == 3600


@pytest.mark.parametrize(
    ("case", "state", "exit_code"),
    [
        ("finished_0", "COMPLETED", 0),
        ("text_finished_0", "COMPLETED", 0),
        ("finished_3", "FAILED", 3),
        ("walltime_exceeded", "TIMEOUT", None),
        ("mem_exceeded", "OUT_OF_MEMORY", None),
        ("script_killed_by_signal", "FAILED", 137),
        ("running", "RUNNING", None),
        ("queued_insufficient", "PENDING", None),
        ("deleted_while_queued", "CANCELLED", None),
        ("deleted_while_running", "CANCELLED", 143),
        ("dependency_failed", "CANCELLED", None),
        ("array_subjobs_running", "RUNNING", None),
        ("array_subjobs_finished", "FAILED", 1),
        ("array_parent_finished", "FAILED", None),
        ("array_all_ok", "COMPLETED", 0),
        ("array_deleted", "CANCELLED", 143),
        ("workdir_non_ascii", "COMPLETED", 0),
        ("name_trailing_dot", "COMPLETED", 0),
        ("var_nan", "COMPLETED", 0),
        ("v_backslash", "COMPLETED", 0),
    ],
)
def test_states(case, state, exit_code):
    status = combine("1", pbs_replies.queue(stdout(f"qstat_x_{case}")))
    assert (status.state, status.exit_code) == (state, exit_code)


def test_odd_replies():
    assert [job.name for job in pbs_replies.queue(stdout("qstat_x_name_like_float"))] == ["1e5"]
    assert [job.name for job in pbs_replies.queue(stdout("qstat_x_name_trailing_dot"))] == ["5."]
    assert pbs_replies.queue(stdout("qstat_no_jobs")) == pbs_replies.queue("") == []
    assert records(stdout("qstat_user_json")) == {}  # a table comes first, and is not misread
    as_text, as_json = (records(stdout(f"qstat_x_{c}finished_0")) for c in ("text_", ""))
    assert as_text["0.node01"]["comment"] == as_json["0.node01"]["comment"]
    assert pbs_replies.usage(stdout("qstat_x_text_finished_0")) == pbs_replies.usage(
        stdout("qstat_x_finished_0")
    )


@pytest.mark.parametrize(
    ("case", "logs"),
    [
        ("finished_0", ["good.o0", "good.e0"]),
        ("output_to_directory", ["logs/68.node01.OU", "logs/68.node01.ER"]),
        ("array_output_pattern", ["logs/task.*.log"]),
        ("workdir_non_ascii", ["cvi*en*/where.o1000", "cvi*en*/where.e1000"]),
    ],
)
def test_where_the_logs_are(case, logs):
    found = list(pbs_replies.job_details(stdout(f"qstat_x_{case}")).log_patterns)
    assert found == [f"/home/student/lab/{log}" for log in logs]


def test_hardware():
    found = nodes_and_queues.hardware(hardware_reply("pbsnodes_second_node_down"))
    assert [(n.name, n.cpus, n.memory_bytes, n.gpus, n.state) for n in found.nodes] == [
        ("node01", 8, 16 * GIB, 2, "idle"),
        ("node02", 0, 0, 0, "down"),
    ]
    assert [(p.name, p.is_default, p.max_time_seconds, p.max_gpus) for p in found.partitions] == [
        ("default", True, 48 * 3600, 0),
        ("gpu", False, 24 * 3600, None),
        ("route", False, 48 * 3600, None),
    ]
    load = nodes_and_queues.node_loads(hardware_reply())[0]
    assert (load.node.state, load.free_cpus, load.free_gpus) == ("mixed", 2, 1)
    assert nodes_and_queues.node_loads(hardware_reply("pbsnodes_offline"))[0].free_cpus == 0


def test_usage():
    [usage] = pbs_replies.usage(stdout("qstat_x_finished_0"))
    assert (usage.peak_memory_bytes, usage.requested_memory_bytes) == (64960 * KIB, GIB)
    assert usage.cpu_efficiency == 6 / 16
    assert pbs_replies.usage(stdout("qstat_x_output_dir_missing"))[0].peak_memory_bytes is None


def test_ids():
    assert [pbs_commands.check_id(i) for i in (12, "12[].a.org_3", "12_3")] == [
        "12",
        "12[3].a.org",
        "12[3]",
    ]
    with pytest.raises(BadInput, match="job id"):
        pbs_commands.check_id("12; rm x")


def test_a_whole_script():
    site = SITE.model_copy(update={"account": "hpc", "memory_per_cpu": "1G"})
    job = Job(
        "python pi.py",
        name="můj π job",
        nodes=2,
        tasks=4,
        cpus_per_task=3,
        gpus=1,
        time="2-0",
        after="7.pbs",
        mail="a@example.org",
    )
    lines = [line for line in render(job, site).splitlines() if line and line[:2] != "# "]
    assert lines == [
        "#!/bin/bash",
        "#PBS -N muj__job",
        "#PBS -q gpu",
        "#PBS -A hpc",
        "#PBS -l select=2:ncpus=6:mpiprocs=2:ompthreads=3:mem=6gb:ngpus=1",
        "#PBS -l place=scatter",
        "#PBS -l walltime=48:00:00",
        "#PBS -W depend=afterok:7.pbs",
        "#PBS -j oe",
        "#PBS -M a@example.org",
        "#PBS -m ea",
        'cd "$PBS_O_WORKDIR" || exit  # a job starts in your home, not where it was submitted',
        "set -e  # stop at the first command that fails",
        "export PYTHONUNBUFFERED=1  # or Python holds its output back",
        "export SLURM_CPUS_PER_TASK=3",
        'export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"',
        'export NUMBA_NUM_THREADS="$SLURM_CPUS_PER_TASK"',
        "mpirun -n 4 python pi.py",
    ]
    with pytest.raises(InvalidJob, match="same number"):
        render(Job("true", nodes=2, tasks=3), SITE)


@pytest.mark.parametrize(
    ("array", "directive", "pbs_index", "index"),
    [("2-8:2%3", "2-8:2%3", "4", "4"), ("1,3,5-6%2", "0-3%2", "2", "5"), ("7", None, "", "7")],
)
def test_every_array_can_be_written(tmp_path, array, directive, pbs_index, index):
    text = render(Job('echo "$SLURM_ARRAY_TASK_ID"', array=array), SITE)
    check = check_script(text, "pbs")
    assert (check.findings, check.request.array) == ((), directive)
    variables = os.environ | {"PBS_O_WORKDIR": str(tmp_path), "PBS_ARRAY_INDEX": pbs_index}
    assert subprocess.check_output(["bash", "-c", text], env=variables, text=True) == f"{index}\n"
    shellcheck = Path(sys.executable).with_name("shellcheck")
    subprocess.run([shellcheck, "-"], input=text, text=True, check=True)
