PROMISES = [
    r"Slurm gave me: no GPU",
    r"carelessly: 1\n",
    r"([\d,]+) hits from the kernel, \1 from",
    # On a real GPU the kernel is timed. In the simulator it must not be.
    r"(?m)^my kernel +\d|(?s:^my arrays, on the CPU +\d.*^labkit cuda +not measured)",
]

MISTAKES = [
    ("05.1", "python which", "srun --gres=none python which", "0 of the job's 1 GPU"),
    ("05.1", "shard:1", "gpu:1", "whole GPU"),
    ("05.1", "python", "export CUDA_VISIBLE_DEVICES=0\npython", "Slurm sets"),
    ("05.2", "math.ceil(items / threads_per_block)", "items // threads_per_block", "Round up"),
    ("05.2", "math.ceil(items / threads_per_block)", "items // threads_per_block + 1", "exactly"),
    ("05.3", "cuda.atomic.add(total, 0, hits)", "total[0] += hits", "atomic"),
    ("05.3", "cuda.gridsize(1)", "len(xs)", "stride loop"),
    ("05.3", "cuda.grid(1), len(xs), cuda.gridsize(1)", "len(xs)", "every point"),
    ("05.3", "@cuda.jit\n", "", "not a kernel"),
    ("05.3", "total, 0, hits)", "total, 0, hits)\n    return hits", "cannot return"),
    ("05.3", "cuda.atomic.add(total, 0, hits)", "pass", "left `total[0]` at 0"),
    ("05.4", "overhead / (1 / cpu_rate - 1 / gpu_rate)", "overhead * cpu_rate", "also needs time"),
]

ALSO_RIGHT = [
    ("05.1", "python which", "srun --gres=shard:1 python which"),
    ("05.1", "--gres=shard:1", "--gres shard"),
    ("05.2", "math.ceil(items / threads_per_block)", "-(-items // threads_per_block)"),
    ("05.3", "    hits = 0", "    if len(xs) == 0:\n        return\n    hits = 0"),
    ("05.4", "/ (1 / cpu_rate - 1 / gpu_rate)", "* cpu_rate * gpu_rate / (gpu_rate - cpu_rate)"),
]
