"""Made-up scripts, read by labkit and by the real sbatch. Both must see the same job."""

import os
import re
from random import Random

from labkit import parse_script
from labkit.model import units
from tests.made_up_scripts import made_up_script

SCRIPTS = int(os.environ.get("LABKIT_TEST_SCRIPTS", "300"))

# Held jobs never start. scontrol shows what the controller recorded.
SUBMIT_ALL = """
for script in *.sh; do
    if id=$(sbatch --hold --parsable "$script" 2>"$script.refusal"); then
        scontrol show job "$id" > "$script.job"
        scancel "$id"
    fi
done
"""


def recorded_by_slurm(text):
    def field(name):
        found = re.search(rf"(?m)(?:^| ){name}=(\S+)", text)
        return found and found[1]

    def size(name):
        return field(name) and units.parse_memory(field(name))

    return {
        "name": re.search(r"JobName=(.*)", text)[1],
        "time_seconds": units.parse_time(field("TimeLimit")),
        "cpus_per_task": int(field("CPUs/Task")),
        "memory_bytes": size("MinMemoryNode"),
        "memory_per_cpu_bytes": size("MinMemoryCPU"),
        "tasks": int(field("NumTasks")),
        "is_array": field("ArrayTaskId") is not None,
    }


def read_by_labkit(request, file_name):
    """With the practice cluster's defaults filled in."""
    default_memory = None if request.memory_bytes else 512 * units.MIB
    return {
        "name": request.name or file_name,
        "time_seconds": request.time_seconds or 600,
        "cpus_per_task": request.cpus_per_task,
        "memory_bytes": request.memory_bytes,
        "memory_per_cpu_bytes": request.memory_per_cpu_bytes or default_memory,
        "tasks": request.tasks or request.nodes or 1,
        "is_array": request.array is not None,
    }


def test_the_verdict_and_the_request_are_those_of_the_real_sbatch(local, folder):
    scripts = {f"{seed}.sh": made_up_script(Random(seed)) for seed in range(SCRIPTS)}
    for name, text in scripts.items():
        (folder / name).write_bytes(text.encode())
    local.shell(SUBMIT_ALL)
    different, accepted = [], 0
    for name, text in scripts.items():
        script, job = parse_script(text), folder / f"{name}.job"
        ours = "refused" if script.problems else read_by_labkit(script.request, name)
        theirs = recorded_by_slurm(job.read_text()) if job.exists() else "refused"
        accepted += job.exists()
        if ours != theirs:
            different.append((text, ours, theirs, (folder / f"{name}.refusal").read_text()))
    assert not different, "\n".join(map(repr, different[:20]))
    assert SCRIPTS / 4 < accepted < SCRIPTS * 3 / 4
