PROMISES = [
    # A machine with real GPUs may have only one.
    r"(=== --g(res=gpu:|pus-per-node=|pus=)\d\n(\d: (\[SIM.*|I see GPUs 0(,1)?)\n)+){3}",
    r"=== --gpus-per-task=1\n(\d: (\[SIM.*|I see GPUs \d)\n)+",
    r"rank 1 of 4: node rank 0 \(cpu1\), local rank 1\n",
    r"rank 2 of 4: node rank 1 \(cpu2\), local rank 0\n",
    r"The second job fails: .*Address already in use",
]

WHEN_NOTHING_IS_MISSING = [
    r"rank 0 on cpu1: .* DIFFERENT .*\nrank 1 on cpu2: .* DIFFERENT",
    r"(?s)(slope (\S+)\nrank 0 on cpu1: +\2 +all steps: EQUAL [^\n]*\n"
    r"rank 1 on cpu2: +\2 +all steps: EQUAL.*?){3}",
    r"2 ranks met at 127\.0\.0\.1, port \d+, and talk with gloo",
    r"(Two (processes|threads):\n(.* wait [\d,]+ times\n){2}.* \d+\.\d\d seconds\n){2}",
]

ADDRESS = """$(scontrol show node "$first_node" | grep -oP 'NodeAddr=\\K\\S+')"""
PORT = "$((10000 + SLURM_JOB_ID % 10000))"
EXPORT = "export MASTER_ADDR MASTER_PORT"

MISTAKES = [
    ("11.1", "return number\n", "return number * nodes\n", "of the whole job"),
    ("11.1", "nodes * tasks_per_node", "tasks_per_node", "on every node"),
    ("11.1", "number * nodes * tasks_per_node", "number", "each task"),
    ("11.1", '== "--gpus":', 'in ("--gpus", "--gres"):', "`--gres` counts the GPUs on each node"),
    ("11.2", "rank % gpus_per_node", "rank", "starts again from 0"),
    ("11.2", "//", "/", "whole number"),
    ("11.2", "rank % gpus_per_node", "rank % gpus_per_node + 1", "counted from 0"),
    (
        "11.2",
        "rank // gpus_per_node, rank % gpus_per_node",
        "rank % gpus_per_node, rank // gpus_per_node",
        "node rank first",
    ),
    ("11.3", "total / sum(counts)", "np.mean(gradients)", "plain mean"),
    ("11.3", "total / sum(counts)", "total", "sum over all"),
    ("11.3", "sum(counts)", "len(counts)", "not by the number of ranks"),
    ("11.4", "srun python", "srun --gpus=4 python", "2 of the job's 4 GPU"),
    ("11.4", "srun python", "srun --gres=gpu:1 python", "1 of the job's 4 GPU"),
    ("11.4", "--nodes=2", "--nodes=1", "two nodes"),
    ("11.4", "--ntasks-per-node=4", "--ntasks=8", "unevenly"),
    ("11.4", "--ntasks-per-node=4", "--ntasks-per-node=8", "16 tasks in all"),
    ("11.4", "--gres=gpu:4", "--gres=gpu:8", "8 whole GPUs on each node"),
    ("11.4", "--gres=gpu:4", "--gres=shard:4", "0 whole GPUs"),
    ("11.4", "--gres=gpu:4", "--gpus=8", "unevenly"),
    ("11.4", "--gres=gpu:4", "--gpus-per-task=1", "NCCL needs them"),
    ("11.4", "srun python", "python", "started once"),
    ("11.4", "srun python", "srun -n 4 python", "started 4 times"),
    ("11.4", "srun python", "echo srun python", "never started"),
    ("11.4", EXPORT, f"# {EXPORT}", "`export` it"),
    ("11.4", EXPORT, f"echo {EXPORT}", "`export` it"),
    ("11.4", EXPORT, "export MASTER_ADDR  # MASTER_PORT", "no `MASTER_PORT`"),
    ("11.4", f"{EXPORT}\nsrun python train.py", f"srun python train.py\n{EXPORT}", "before `srun`"),
    ("11.4", EXPORT, f"{EXPORT}=29500", "both got port"),
    ("11.4", ADDRESS, "localhost  # $first_node", "another computer on each node"),
    ("11.4", ADDRESS, "'$first_node'", "cannot know that node"),
    ("11.4", ADDRESS, "$SLURM_JOB_NODELIST", "was `node[07-08]`"),
    ("11.4", " | head -n 1", "", "keep the first"),
    ("11.4", PORT, "29501", "both got port"),
    ("11.4", PORT, "$((29500 + SLURM_JOB_ID % 10))", "both got port"),
    ("11.4", PORT, "$SLURM_JOB_ID", "1024 to 65535"),
    ("11.4", PORT, "$((SLURM_JOB_ID % 10000))", "1024 to 65535"),
    ("11.4", PORT, "$((60000 + SLURM_JOB_ID % 10000))", "1024 to 65535"),
    ("11.4", PORT, "10000+$SLURM_JOB_ID%10000", "Inside `$((`"),
    ("11.4", PORT, "$(10000 + SLURM_JOB_ID % 10000)", "10000: command not found"),
    ("11.4", PORT, "$((10000 + RANDOM))", "different ports"),
]

ALSO_RIGHT = [
    ("11.1", 'option == "--gpus-per-task"', 'option.endswith("task")'),
    ("11.2", "rank // gpus_per_node, rank % gpus_per_node", "divmod(rank, gpus_per_node)"),
    ("11.2", "rank // gpus_per_node", "math.floor(rank / gpus_per_node)"),
    ("11.3", "total / sum(counts)", "np.average(gradients, weights=counts)"),
    ("11.4", "srun python", "srun --gres=gpu:4 python"),
    ("11.4", "--gres=gpu:4", "--gpus-per-node=4"),
    ("11.4", "--gres=gpu:4", "--gres=gpu:a100:4 --ntasks=8"),
    ("11.4", "--gres=gpu:4", "--gpus-per-task=1 --gpu-bind=none"),
    ("11.4", "--gres=gpu:4", "--gres=gpu:4 --gpus=8"),
    ("11.4", "srun ", 'srun --kill-on-bad-exit=1 -n "$SLURM_NTASKS" \\\n    '),
    ("11.4", ADDRESS, '"${first_node}"  # it\'s the first'),
    ("11.4", ADDRESS, f'"{ADDRESS}"'),
    ("11.4", ADDRESS, "$(hostname)"),
    ("11.4", "| head -n 1", "| head -1"),
    ("11.4", PORT, '"$(( ${SLURM_JOBID} % 20000 + 20000 ))"'),
    ("11.4", PORT, "$(expr 10000 + $SLURM_JOB_ID % 10000)"),
    ("11.4", PORT, "1${SLURM_JOB_ID: -4}"),
    ("11.4", f"MASTER_PORT={PORT}", "n=$((SLURM_JOB_ID % 10000)); MASTER_PORT=$((10000 + n))"),
    ("11.4", f"{EXPORT}\nsrun", "export MASTER_ADDR\nMASTER_PORT=$MASTER_PORT srun"),
]
