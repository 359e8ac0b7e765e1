import math

from numba import cuda

# exercise 05.1
gpu_script = r"""
#!/bin/bash
#SBATCH --partition=gpu
#SBATCH --gres=shard:1
#SBATCH --cpus-per-task=1
#SBATCH --time=00:10:00
#SBATCH --mem=2G
python which_gpu.py
"""


# exercise 05.2
def blocks_needed(items, threads_per_block):
    return math.ceil(items / threads_per_block)


# exercise 05.3
@cuda.jit
def count_inside(xs, ys, total):
    hits = 0
    for i in range(cuda.grid(1), len(xs), cuda.gridsize(1)):
        if xs[i] * xs[i] + ys[i] * ys[i] < 1:
            hits += 1
    cuda.atomic.add(total, 0, hits)


# exercise 05.4
def crossover(overhead, cpu_rate, gpu_rate):
    return overhead / (1 / cpu_rate - 1 / gpu_rate)


# exercise 05.5
too_fast = """
A launch only starts the work and returns at once, so the clock measures the start and not the
counting. Call cuda.synchronize() before reading the clock the second time.
"""


# exercise 05.6
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --mem=1536M
#SBATCH --time=5
python which_gpu.py
python pi_cuda.py "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{gpu}} {{cluster.site.gpu_flag}} \
# submit:     lab05.sh {{lab.seed}}
