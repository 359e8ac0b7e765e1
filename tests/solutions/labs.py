"""The model answers of the labs: for each, the script, and the commands that submit it."""

SBATCH = "sbatch --job-name={{lab.name}} --partition={{cpu}}"


def batch(directives, *commands):
    return "\n".join(
        ["#!/bin/bash", *(f"#SBATCH {each}" for each in directives.split()), *commands]
    )


LABS = {
    "02.5": (
        'labkit pi --backend numpy --samples 200000 --seed "$1"',
        "srun --job-name={{lab.name}} --partition={{cpu}} --ntasks=1 --cpus-per-task=2 \\\n"
        "    --mem=300M --time=3 --output=lab-%j.out bash lab02.sh {{lab.seed}}",
    ),
    "03.6": (
        batch("--cpus-per-task=1 --mem=250M --time=4", 'python pi_loop.py 100000 "$1"'),
        SBATCH + " lab03.sh {{lab.seed}}",
    ),
    "04.7": (
        batch(
            "--ntasks=1 --cpus-per-task=4 --mem=400M --time=5",
            "for workers in 1 2 3 4; do",
            '    python timed_pool.py "$workers" "$1"',
            "done",
        ),
        SBATCH + " lab04.sh {{lab.seed}}",
    ),
    "05.6": (
        batch(
            "--cpus-per-task=1 --mem=1536M --time=5",
            "python which_gpu.py",
            'python pi_cuda.py "$1"',
        ),
        "sbatch --job-name={{lab.name}} --partition={{gpu}} {{cluster.site.gpu_flag}} \\\n"
        "    lab05.sh {{lab.seed}}",
    ),
    "06.6": (
        batch(
            "--nodes=2 --ntasks=4 --cpus-per-task=1 --mem=500M --time=5",
            'srun --nodes=1 --ntasks=1 python timed_ranks.py "$1"',
            "for ranks in 2 3 4; do",
            '    srun --ntasks="$ranks" python timed_ranks.py "$1"',
            "done",
        ),
        SBATCH + " lab06.sh {{lab.seed}}",
    ),
    "07.7": (
        batch("--cpus-per-task=1 --time=5", 'python my_table.py "$1"'),
        # The table, 35 MiB for Python and NumPy, and 20% of headroom.
        "mib={{round(1.2 * ((15_000 + lab.seed % 20_000) * 8000 / 2**20 + 35))}}\n"
        + SBATCH
        + ' --mem="${mib}M" lab07.sh {{lab.seed}}',
    ),
    "08.7": (
        batch(
            "--array=1-3 --cpus-per-task=1 --mem=250M --time=3",
            "start=$(((SLURM_ARRAY_TASK_ID - 1) * 100000))",
            'labkit pi --backend numpy --samples 100000 --start "$start" --seed "$1"',
        ),
        SBATCH + " lab08.sh {{lab.seed}}",
    ),
    "09.7": (
        batch(
            "--cpus-per-task=1 --mem=200M --time=3",
            "source lab-env/bin/activate",
            'python my_dartboard.py "$1"',
        ),
        "python -m venv --without-pip lab-env\n"
        "python -m pip --python lab-env/bin/python install --no-index dartboard-1.0-*.whl\n"
        + SBATCH
        + " lab09.sh {{lab.seed}}",
    ),
    "10.7": (
        batch(
            "--cpus-per-task=1 --mem=200M --time=5",
            "set -e",
            'folder=$(mktemp -d "${SCRATCH:-/tmp}/lab.XXXXXX")',
            """trap 'rm -rf "$folder"' EXIT TERM""",
            'cp my_darts.py seed.txt "$folder"',
            'cd "$folder"',
            "python3 my_darts.py",
            "trap - EXIT TERM",
            'cp my_hits.txt "$SLURM_SUBMIT_DIR"',
            'rm -rf "$folder"',
        ),
        SBATCH + " lab10.sh",
    ),
    "11.6": (
        batch(
            "--nodes=2 --ntasks-per-node=3 --cpus-per-task=1 --mem=500M --time=4",
            'first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)',
            r"""MASTER_ADDR=$(scontrol show node "$first_node" | grep -oP 'NodeAddr=\K\S+')""",
            "MASTER_PORT=$((10000 + SLURM_JOB_ID % 10000))",
            "export MASTER_ADDR MASTER_PORT",
            'srun --kill-on-bad-exit=1 python meet_and_count.py "$1"',
        ),
        SBATCH + " lab11.sh {{lab.seed}}",
    ),
}

LAB_10_FOR_PBS = (
    """#!/bin/bash
#PBS -l select=1:ncpus=1:mem=200mb:scratch_local=100mb
#PBS -l walltime=00:05:00
set -e
trap clean_scratch EXIT TERM
cp "$PBS_O_WORKDIR/my_darts.py" "$PBS_O_WORKDIR/seed.txt" "$SCRATCHDIR"
cd "$SCRATCHDIR"
python3 my_darts.py
trap - EXIT TERM
cp my_hits.txt "$PBS_O_WORKDIR"
clean_scratch""",
    "qsub -N {{lab.name}} -q {{cpu}} lab10.sh",
)


def lab_answer(exercise_id, script, commands):
    """The answer in the form that an instructor's solutions have."""
    cell, _ = lab_cells(exercise_id, script, commands).values()
    return "\n".join([cell, *(f"# submit: {line}" for line in commands.split("\n"))])


def lab_cells(exercise_id, script, commands):
    """The two cells that a student fills in, by their ids."""
    suffix = exercise_id.replace(".", "-")
    return {
        f"exercise-{suffix}": f'# exercise {exercise_id}\nlab_script = r"""\n{script}\n"""',
        f"lab-{suffix}-submit": f"%%site --may-fail\n{commands}",
    }
