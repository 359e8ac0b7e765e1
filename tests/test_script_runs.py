"""Script answers are judged by what they do. test_script_proof.py holds that against real jobs."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from labkit import Job
from labkit.exercises import CannotJudge
from labkit.exercises.shell import WORK, run_command, run_script
from labkit.exercises.verdict import judge
from labkit.model.site import Site
from labkit.schedulers.slurm.srun_command import SRUN, parse_srun
from labkit.schedulers.templates import render
from tests.course import EXERCISES
from tests.sampling import sample
from tests.solutions import model_answers

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "data/script-answers.jsonl").read_text().splitlines()
]
JOB = "#!/bin/bash\n#SBATCH --nodes=1 --ntasks=2 --cpus-per-task=2 --mem=2G --time=10\n"


def verdict(exercise_id, text):
    return judge(EXERCISES[exercise_id], text, Random(0))


def model(exercise_id):
    exec(model_answers()[exercise_id], names := {})
    return names[EXERCISES[exercise_id].name]


@pytest.mark.parametrize("case", sample(CASES, 4), ids=lambda case: case["case"])
def test_the_recorded_answers_get_their_true_verdicts(case):
    found = verdict(case["exercise"], case["answer"])
    assert found.outcome == ("passed" if case["right"] else "wrong"), found.message


def test_the_script_of_labkits_own_staged_template_passes():
    job = Job(
        "python3 count_darts.py",
        template="staged",
        inputs=["count_darts.py", "darts.txt"],
        results=["hits.txt"],
    )
    found = verdict("10.4", render(job, Site(version=1, name="uni")))
    assert found, found.message


@pytest.mark.parametrize(
    ("port", "words"),
    sample(
        [
            ("$((10000 + ${SLURM_JOB_ID: -4}))", "octal"),
            ("$((10000 + 10#${SLURM_JOB_ID: -4}))", "Well done"),
            ("$((10000 + SLURM_JOB_ID % 55537))", "was `65536`"),
            ("$((1023 + SLURM_JOB_ID % 60000))", "was `1023`"),
            ("$((20000 + SLURM_JOB_ID % 199))", "both got port"),
            ('$(python -c "print(20000 + $SLURM_JOB_ID % 200)")', "Well done"),
        ],
        1,
    ),
)
def test_the_hardest_job_ids_are_always_tried(port, words):
    text = re.sub(r"(?m)^MASTER_PORT=.*", lambda _: f"MASTER_PORT={port}", model("11.4"))
    assert words in verdict("11.4", text).message


PASS_ON = "python train.py &\npid=$!\ntrap 'kill -USR1 $pid' USR1\nwait\n"


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        ("exec python train.py", "Well done"),
        (f"{PASS_ON}wait", "Well done"),
        (PASS_ON, "while it was saving"),
        ("trap 'kill -s USR1 %1' USR1\nsrun python train.py &\nwait; wait", "Well done"),
        ("srun python train.py", "leave out `B:`"),
    ],
)
def test_a_signal_for_the_script_counts_if_it_reaches_the_program(commands, words):
    text = model("08.5").replace("=USR1", "=B:USR1").replace("srun python train.py", commands)
    assert words in verdict("08.5", text).message


@pytest.mark.parametrize(
    ("commands", "finished"),
    [
        ("python a.py &", [False]),
        ("python a.py & sleep 5", [False]),
        ("python a.py & while kill -0 $! 2>/dev/null; do sleep 0.1; done", [True]),
        ("/usr/bin/time -v /usr/bin/python3 -u ./a.py | tee log", [True]),
        ("timeout 500 python -m a", [True]),
        ("printf '#!/bin/sh\\npython a.py' >w.sh; chmod +x w.sh; srun w.sh", [True, True]),
        ("python a.py; python a.py; python a.py", [True, True, False]),
        ("mkdir sub; cd sub; python a.py", []),
    ],
)
def test_a_run_says_which_starts_had_finished(commands, finished):
    run = run_script(JOB + commands, ["a.py"])
    assert [start.ended is not None for start in run.starts] == finished, run.errors


@pytest.mark.parametrize(
    ("flags", "together"),
    [("-n1 -c2 --mem=1G", True), ("-n1 -c2", False), ("-n1 --mem=1G", False)],
)
def test_a_step_waits_for_what_another_holds(flags, together):
    run = run_script(f"{JOB}for n in 1 2; do srun {flags} python a.py & done; wait", ["a.py"])
    first, second = run.starts
    assert (second.began < first.ended) == together


def test_a_reader_that_leaves_early_never_breaks_the_pipe():
    first_node = "scontrol show hostnames $SLURM_JOB_NODELIST | head -n 1"
    text = (
        f"#!/bin/bash\n#SBATCH -N 60\nset -eo pipefail\nfor _ in {{1..30}}; do {first_node}; done"
    )
    assert run_script(text, []).output == "node07\n" * 30


def test_a_script_that_waits_for_ever_meets_its_time_limit():
    assert run_script(f"{JOB}sleep infinity", []).timed_out


def test_paths_come_back_as_the_script_wrote_them():
    run = run_command('mkdir tmp; echo /tmp/a >/scratch/b; echo "$PWD"/tmp ${X:-/tmp}; cat ~/c')
    assert run.files["/scratch/b"] == "/tmp/a\n"
    assert run.output == f"{WORK}/tmp /tmp\n"
    assert run.errors == "cat: /home/student/c: No such file or directory\n"


@pytest.mark.parametrize("command", ["torchrun a.py", "n=$(squeue -h)", "srun --multi-prog x"])
def test_what_cannot_be_played_gets_no_verdict(command):
    with pytest.raises(CannotJudge):
        run_script(JOB + command, ["a.py"])


def test_commands_that_only_inform_change_no_verdict():
    looks = "set -e; squeue; nvidia-smi; lscpu | grep Model; scontrol show job 1 | grep TimeLimit"
    for _ in range(5):
        run = run_script(JOB + looks, [])
        assert (run.exit_code, "TimeLimit=00:10:00" in run.output) == (0, True)


@pytest.mark.parametrize(
    ("exercise_id", "old", "new", "outcome"),
    [
        ("10.3", "srun ", "sbatch --wrap=true ", "wrong"),
        ("10.5", "00:10:00", "600", "passed"),
        ("10.5", "00:10:00", "10", "wrong"),
        ("03.3", "\n#SBATCH", "\n# SBATCH --job-name=x\n#SBATCH", "passed"),
        ("03.3", "#SBATCH --mem", "# SBATCH --mem", "wrong"),
        ("03.3", "\n#SBATCH", "\n#SBATCH --begin=2037-01-01\n#SBATCH", "wrong"),
        ("08.5", "train.py", "train.py; ehco", "wrong"),
    ],
)
def test_what_the_comparison_with_real_jobs_found(exercise_id, old, new, outcome):
    assert old in model(exercise_id)
    assert verdict(exercise_id, model(exercise_id).replace(old, new, 1)).outcome == outcome


def test_srun_is_read_as_the_real_one_reads_it(local):
    """Each option stands before --version, which srun obeys unless that option took it."""
    names = sorted(SRUN.names - {"help", "usage", "version", "autocomplete"})
    words = [*(f"--{name}" for name in names), *(f"-{c}" for c in SRUN.short if c not in "hV")]
    unknown = ["--array", "--wrap", "--requeue", "--parsable", "--cpu", "-a", "--ptty"]
    loop = 'echo "$w $(srun $w --version 2>&1 </dev/null | tr "\\n" " ")"'
    replies = local.shell(f"for w in {' '.join(words + unknown)}; do {loop}; done").stdout
    compared = 0
    for word, _, reply in (line.partition(" ") for line in replies.splitlines()):
        ours = parse_srun([word, "--version"])
        is_refused = re.search("unrecognized option|invalid option --|is ambiguous", reply)
        if word in unknown:
            assert is_refused and ours.problems, word
        elif not is_refused:  # this release of Slurm has the option
            assert ("version" in ours.options) == bool(re.search(r"slurm\S* \d\d\.", reply)), word
            compared += 1
    assert compared > 140
