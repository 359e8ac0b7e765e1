"""Job, and the scripts that the templates make of it."""

import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from labkit import Job, parse_script
from labkit.errors import InvalidJob
from labkit.model.site import Site
from labkit.schedulers.templates import render

SITE = Site(version=1, name="test", partitions={"cpu": "short", "gpu": "a100"})
ONE_OF_EACH = {
    "sequential": Job("python pi.py", mail="a@example.org"),
    "multiprocessing": Job("python pi.py", cpus_per_task=4, memory_per_cpu="1G"),
    "gpu": Job("python pi.py", shards=1, cpus_per_task=2),
    "mpi": Job("python pi.py", nodes=2, tasks=4),
    "array": Job('python pi.py "$SLURM_ARRAY_TASK_ID"', array="0-9%2", gpus=1),
}


def test_a_whole_script():
    job = Job("python pi.py", name="my π", nodes=2, tasks=4, gpus=1, memory="2048", time=90)
    site = SITE.model_copy(update={"setup": ("module load mpi",)})
    assert render(job, site).splitlines() == [
        "#!/bin/bash",
        "# An MPI job: several copies of one program, which exchange messages.",
        '#SBATCH --job-name="my π"      # the name that squeue shows',
        "#SBATCH --partition=a100       # the group of nodes to use",
        "#SBATCH --nodes=2              # how many computers",
        "#SBATCH --ntasks=4             # copies of the program, in all",
        "#SBATCH --ntasks-per-node=2    # the same on each node",
        "#SBATCH --cpus-per-task=1      # CPUs for each copy",
        "#SBATCH --mem=2G               # memory on each node",
        "#SBATCH --gres=gpu:1           # whole GPUs on each node",
        "#SBATCH --time=01:30:00        # stopped after this long",
        "#SBATCH --output=%x-%j.out     # log file: %x name, %j job id",
        "",
        "# This site's way to find the course's software.",
        "module load mpi",
        "export SLURM_EXPORT_ENV=ALL  # on some sites, srun would not pass these settings on",
        "",
        "set -e  # stop at the first command that fails",
        "export PYTHONUNBUFFERED=1  # or Python holds its output back",
        "",
        "# Tell libraries to use the job's CPUs, not all the CPUs of the node.",
        'export OMP_NUM_THREADS="$SLURM_CPUS_PER_TASK"',
        'export NUMBA_NUM_THREADS="$SLURM_CPUS_PER_TASK"',
        "",
        "export SLURM_KILL_BAD_EXIT=1  # if one copy fails, srun stops the others",
        "# srun starts one copy for each task. Older Slurms must be told each task's CPUs again.",
        'srun --cpus-per-task="$SLURM_CPUS_PER_TASK" python pi.py',
    ]


@pytest.mark.parametrize("kind", ONE_OF_EACH)
def test_each_template_comments_its_directives_and_passes_shellcheck(kind):
    job = ONE_OF_EACH[kind]
    script = render(job, SITE)
    assert job.kind == kind
    assert all(" # " in line for line in script.splitlines() if line.startswith("#SBATCH"))
    shellcheck = shutil.which("shellcheck", path=Path(sys.executable).parent)
    result = subprocess.run([shellcheck, "-"], input=script, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("command", "last_line"),
    [
        ("mpirun python a.py", "mpirun python a.py"),
        ("cd run && srun ./a", "cd run && srun ./a"),
        ("A=1 ./a", "srun --cpus-per-task=\"$SLURM_CPUS_PER_TASK\" bash -ec 'A=1 ./a'"),
        ("./a | wc", "srun --cpus-per-task=\"$SLURM_CPUS_PER_TASK\" bash -ec './a | wc'"),
    ],
)
def test_the_command_is_launched_once_for_each_task(command, last_line):
    assert render(Job(command, tasks=2), SITE).splitlines()[-1] == last_line


TRICKY = st.text("aé7 \"'\\#$()`;%/@.-\n\r\t\0\u2028", max_size=8)


@given(st.sampled_from(["name", "mail", "partition", "array", "time", "memory"]), TRICKY)
@example("name", "a b é")
@example("mail", "o'neil@example.org")
@example("name", "a\n#SBATCH --exclusive")
@example("mail", "a@b\nrm x")
def test_text_in_a_field_stays_text_or_is_refused(field, text):
    try:
        job = Job("true", **{field: text})
    except InvalidJob as error:
        assert list(error.problems) == [field]
        return
    script = parse_script(render(job, SITE))
    option = {"name": "job-name", "mail": "mail-user", "memory": "mem"}.get(field, field)
    usual = set(parse_script(render(Job("true"), SITE)).options)
    assert script.options[option] == getattr(job, field)
    assert set(script.options) <= usual | {option, "mail-type"}
    assert not script.problems
    assert [c for c in script.commands if not c.startswith(("set -e", "export"))] == ["true"]


def test_a_command_cannot_add_a_directive():
    script = parse_script(render(Job("#SBATCH --exclusive\ntrue"), SITE))
    assert "exclusive" not in script.options


@pytest.mark.parametrize(
    ("fields", "wrong", "words"),
    [
        ({"command": " # nothing\n"}, "command", "Write the command"),
        ({"memory": "0"}, "memory", "all of a node's memory"),
        ({"time": "0"}, "time", "no limit"),
        ({"nodes": 2}, "tasks", "at least 2 tasks"),
        ({"cpus_per_task": 1.5}, "cpus_per_task", "whole number"),
        ({"gpus": True}, "gpus", "whole number"),
        ({"gpus": 1, "shards": 1}, "shards", "not both"),
        ({"memory": "1G", "memory_per_cpu": "1G"}, "memory_per_cpu", "not both"),
        ({"inputs": ["../secret"]}, "inputs", "outside this folder"),
        ({"results": ["a\nb"]}, "results", "control character"),
        ({"mem": "1G"}, "mem", "no such field"),
    ],
)
def test_a_wrong_field_is_named_with_its_reason(fields, wrong, words):
    with pytest.raises(InvalidJob) as caught:
        Job(**{"command": "true", **fields})
    assert list(caught.value.problems) == [wrong]
    assert words in caught.value.problems[wrong]


def test_values_as_people_type_them():
    job = Job("a\r\nb\r\n", name="cafe\u0301", memory=" 2gb ", tasks=" 2", inputs="a.py")
    assert job == Job("a\nb", name="café", memory="2G", tasks=2, inputs=[Path("a.py")])


def test_replace_checks_the_new_values():
    with pytest.raises(InvalidJob, match="memory"):
        Job("true").replace(memory="lots")


@pytest.mark.parametrize("folder", ["a/../../x", "a/..", "a/../b", "../x", "/tmp"])
def test_a_log_folder_stays_in_the_work_folder(folder):
    with pytest.raises(InvalidJob, match="log_folder: Name a folder"):
        Job("true", log_folder=folder)
    assert Job("true", log_folder="a..b/logs/").log_folder == "a..b/logs/"


@pytest.mark.parametrize("field", ["command", "log_folder", "name"])
def test_a_number_in_place_of_text_gets_a_plain_message(field):
    with pytest.raises(InvalidJob, match=f"{field}: Write it as text, in quotes. It is 5."):
        Job(**{"command": "true", field: 5})


ARRAYS = ["9-0", "1,5-3", "0-9:0", "0-9:00%2", "10-9%2", "5-5", "0-9:20", "09-10", "3,1", "0-3%0"]


@pytest.mark.parametrize("array", ARRAYS)
def test_a_job_takes_the_same_arrays_as_sbatch(local, array):
    is_taken = local.shell(f"sbatch --test-only --array={array} --wrap=true").exit_code == 0
    with nullcontext() if is_taken else pytest.raises(InvalidJob, match="array: Write each range"):
        assert Job("true", array=array).array == array
