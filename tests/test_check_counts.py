"""What `labkit check` believes of a request, against real jobs that print what they were given."""

import os
import re
from random import Random

from labkit import Job, check_script, parse_script
from labkit.advice.check.for_slurm.slurm_grant import grant_for, step_of
from labkit.advice.check.in_commands.real_work import work_in
from labkit.bash import read_shell

REQUESTS = int(os.environ.get("LABKIT_TEST_REQUESTS", "24"))

ON_CPUS = ["nodes 1 2 1-2", "ntasks 1 2 3 4", "ntasks-per-node 1 2", "cpus-per-task 1 2"]
ON_GPUS = ["nodes 1", "ntasks 1 2", "ntasks-per-node 1 2", "gpus-per-task 1", "gpus 1 2"]
RARER = ["gres gpu:1 gpu:2", "gpus-per-node 1 2", "cpus-per-gpu 2", "ntasks-per-gpu 1 2"]
OF_A_STEP = ["nodes 1 2 3", "ntasks 1 2 4 6", "cpus-per-task 1 2 4"]
FAILING_STEP = ("step-too-large", "more-tasks-than-requested", "no-gpu-requested")
RUN_ALL = """
for script in *.sh; do
    sbatch --wait --quiet --output="$script.log" "$script" &
done
wait
"""


def some_of(random, choices, chance):
    chosen = [choice.split() for choice in choices if random.random() < chance]
    return " ".join(f"--{name}={random.choice(values)}" for name, *values in chosen)


def made_up_job(random):
    if random.random() < 0.35:
        options = f"-p gpu {some_of(random, ON_GPUS, 0.4)} {some_of(random, RARER, 0.15)}"
        step = ""
    else:
        options = f"{some_of(random, ON_CPUS, 0.5)} {some_of(random, ['mincpus 3'], 0.1)}"
        step = some_of(random, OF_A_STEP, 0.4)
    memory = random.choice(["--mem=50M", "--mem-per-cpu=20M"])
    return f"#!/bin/bash\n#SBATCH -t 1 {memory} {options}\nenv\nsrun {step} /bin/echo a task\n"


def disagreements(text, log):
    check, grant = check_script(text), grant_for(parse_script(text))
    given = dict(re.findall(r"(?m)^(SLURM_\w+)=(.*)", log))
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", given["SLURM_JOB_CPUS_PER_NODE"])
    cpus = [int(count) for count, times in runs for _ in range(int(times or 1))]
    step = step_of(work_in(read_shell(text).commands, grant)[-1], grant)
    started = log.count("a task\n")
    is_refused = any(finding.code in FAILING_STEP for finding in check.findings)
    names_tasks = "SLURM_NTASKS" in given
    is_one_node = grant.cpus and grant.most_nodes == 1
    claims = {
        "no error": check.ok,
        "unset": not grant.unset.keys() & given.keys(),
        "SLURM_NTASKS": ("SLURM_NTASKS" in grant.unset) != names_tasks,
        "values": all(given.get(name) == str(value) for name, value in grant.values.items()),
        "nodes": grant.nodes <= len(cpus) <= grant.most_nodes,
        "CPUs": not grant.cpus or (sum(cpus) <= grant.cpus and max(cpus) <= grant.cpus_on_a_node),
        "CPUs, exactly": not is_one_node or "mincpus" in text or cpus == [grant.cpus],
        "GPUs": grant.gpus_on_a_node in (None, int(given.get("SLURM_GPUS_ON_NODE", 0))),
        "a refused step": not (is_refused and started),
        "a step's tasks": not started or step.copies in (None, started),
        "a step that fails": started
        or is_refused
        or not grant.cpus
        or grant.nodes != grant.most_nodes,
    }
    return [claim for claim, holds in claims.items() if not holds]


def test_tasks_cpus_and_variables_are_those_of_real_jobs(local, folder):
    scripts = {f"{seed}.sh": made_up_job(Random(seed)) for seed in range(REQUESTS)}
    for name, text in scripts.items():
        (folder / name).write_text(text)
    local.shell(RUN_ALL)
    logs = {scripts[log.stem]: log.read_text() for log in folder.glob("*.log")}
    wrong = [(text, found) for text, log in logs.items() if (found := disagreements(text, log))]
    assert not wrong, "\n".join(map(repr, wrong))
    assert len(list(folder.glob("*.log"))) > REQUESTS / 2


SRUN_OPTIONS = """
    --ntask=1; -np 1; --cpu-per-task=1; --mem=0.1G; --time=1m; -n one; --label=1; \u2013n 1; --lable
    --ndoes=1; --array=1-2; --bind-to core; --gres=gpu:1; ntasks=1; OMP_NUM_THREADS=1; -n
    --mem=50M --mem-per-cpu=50M; --ntasks 1; -n1 -l; --cpu-bind=none; --mem=50M; -t 1; -K1; --exact
    --export=ALL,A=1; --output=none; --wait=5; --gres=none; --job-n=a; --mpi=none; env A=1
    -n $ONE; -n $((ONE)); --time=${ONE}:00; -c `echo 1`; --mem_bind=none; --nta=1; --cpus=1
"""
SRUN_LINES = [f"srun {each} true" for each in re.split(r"; |\n +", SRUN_OPTIONS.strip())]
SRUN_LINES += ["srun -n 1", "srun --version", "srun --mpi=list", "srun -n1 $(echo true)"]


def test_an_srun_line_is_reported_if_the_real_srun_starts_nothing(local):
    start = "set +e; ONE=$(echo 1)"
    commands = "\n".join(f'{line} >/dev/null 2>&1; echo "status $?"' for line in SRUN_LINES)
    job = local.submit(Job(f"{start}\n{commands}", memory="200M")).wait()
    statuses = re.findall(r"(?m)^status (\d+)", job.output())
    failed = {line: int(status != "0") for line, status in zip(SRUN_LINES, statuses, strict=True)}
    checks = {line: check_script(f"#!/bin/bash\n{start}\n{line}\n") for line in SRUN_LINES}
    assert {line: len(check.of("warning")) for line, check in checks.items()} == failed
    assert set(failed.values()) == {0, 1}


def test_srun_takes_the_tasks_for_its_gpus_from_the_job(local):
    job = Job("srun --gpus-per-task=1 true", partition="gpu", gpus=2, tasks=2, memory="200M")
    assert local.check(job).of("error", "warning") == []
    assert local.submit(job).wait().state == "COMPLETED"
