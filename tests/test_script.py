"""The script parser, beside recorded verdicts and beside the real sbatch."""

import re

import pytest

from labkit import parse_script
from labkit.errors import BadInput
from labkit.model import units
from labkit.schedulers.slurm import log_names, sbatch_options
from tests.recordings import SCRIPTS, SLURM_26

# Refused for this cluster's size or partitions, which no reading of a script can know.
NEED_A_SITE = {
    "memory-over-node",
    "time-over-partition-limit",
    "unknown-partition",
    "gpu-on-cpu-partition",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_parser_agrees_with_the_recorded_verdict(name):
    case = SCRIPTS[name]
    script = parse_script(case["script"])
    assert bool(script.problems) == (case["sbatch"] == "refuses" and name not in NEED_A_SITE)
    if case["sbatch"] == "accepts":
        for key in ("time_seconds", "memory_bytes", "cpus_per_task"):
            assert getattr(script.request, key) == case[key]
        assert bool(script.ignored_lines) == (case.get("trap") == "--mem is ignored")


def test_the_practice_cluster_gives_the_recorded_verdicts(local, folder):
    verdicts = {}
    for name, case in SCRIPTS.items():
        (folder / "job.sh").write_bytes(case["script"].encode())
        refused = local.shell("sbatch --test-only job.sh").exit_code
        verdicts[name] = "refuses" if refused else "accepts"
    assert verdicts == {name: case["sbatch"] for name, case in SCRIPTS.items()}


@pytest.mark.parametrize(
    "directives",
    [
        "-J 'a b' -t7",
        '--job-name="it\'s"#comment',
        "--job-name=a\\#b",
        "--job-name='a\\'b' --time 1:30",
        "--job-n=short --cpus-per-t=2",
        "-Qc2 -J x",
        "-J\n#SBATCH split",
        "-J 'open",
        "--cpus=2",
        "--time = 5",
        "-J x --mem",
    ],
)
def test_the_parser_reads_directives_as_the_real_sbatch_does(local, folder, directives):
    text = f"#!/bin/bash\n#SBATCH {directives}\ntrue\n"
    (folder / "job.sh").write_text(text)
    script, reply = parse_script(text), local.shell("sbatch --hold job.sh")
    assert bool(script.problems) == bool(reply.exit_code)
    if not script.problems:
        row = local.shell("squeue --me --states=PENDING --noheader --format='%c|%l|%j'").stdout
        cpus, limit, name = row.strip().split("|")
        request = script.request
        assert (request.name, request.cpus_per_task) == (name, int(cpus))
        assert (request.time_seconds or 600) == units.parse_time(limit)


def test_every_option_of_an_old_and_a_new_sbatch_is_known(local):
    listings = (
        local.shell("sbatch --=x").stderr + SLURM_26["sbatch_long_options_complete"]["stdout"]
    )
    names = set(re.findall(r"--([a-z][a-z0-9-]+)", listings))
    assert len(names) > 100
    assert names - sbatch_options.ALL == set()


def test_a_problem_has_its_line_and_a_fix():
    [problem] = parse_script("#!/bin/bash\n\n#SBATCH --cpu-per-task=2\ntrue\n").problems
    assert (
        str(problem) == "Line 3: There is no option --cpu-per-task. Did you mean --cpus-per-task?"
    )


@pytest.mark.parametrize(
    ("directive", "gpus", "shards"),
    [
        ("--gres=gpu", 1, 0),
        ("--gres=gpu:a100:2,x:3", 2, 0),
        ("-G 3", 3, 0),
        ("--gres shard:4", 0, 4),
    ],
)
def test_gpus_and_shards(directive, gpus, shards):
    request = parse_script(f"#!/bin/bash\n#SBATCH {directive}\n").request
    assert (request.gpus, request.shards) == (gpus, shards)


@pytest.mark.parametrize("text", ["x" * (4 * units.MIB + 1), "#SBATCH -v\n" * 3000], ids=len)
def test_an_outsize_script_is_refused(text):
    with pytest.raises(BadInput, match="over"):
        parse_script(text)


@pytest.mark.parametrize(
    ("directives", "patterns"),
    [
        ("", ["./slurm-12.out"]),
        ("-a 1-3", ["./slurm-12_*.out"]),
        ("-o %x.%4j.%N -e /logs/%j%%", ["./job.sh.0012.*", "/logs/12%"]),
        ("-D 'a b' -J '$(x)' -o %x", ["'a b'/'$(x)'"]),
    ],
)
def test_where_the_logs_are(directives, patterns):
    script = parse_script(f"#!/bin/bash\n#SBATCH {directives}\n")
    assert log_names.log_patterns(script, "12", "job.sh") == patterns
