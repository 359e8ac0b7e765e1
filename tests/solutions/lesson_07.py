import math

import numpy as np


# exercise 07.1
def array_mib(rows, columns, bytes_each):
    return rows * columns * bytes_each / 2**20


# exercise 07.2
def memory_request(peak_mib):
    return f"{math.ceil(1.2 * peak_mib)}M"


# exercise 07.3
memory_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=4
#SBATCH --time=00:10:00
#SBATCH --mem=2560M
#SBATCH --mail-user=student@example.org
#SBATCH --mail-type=END,FAIL
python analyse.py
"""


# exercise 07.4
def hits_in_chunks(draw, samples, chunk):
    hits = 0
    for done in range(0, samples, chunk):
        x, y = draw(min(chunk, samples - done))
        hits += np.sum(x * x + y * y < 1)
    return hits


# exercise 07.5
def largest_batch(gpu_gib, model_mib, example_mib):
    return (gpu_gib * 1024 - model_mib) // example_mib


# exercise 07.6
ask_for_everything = """
Each job must wait until a whole node's memory is free, and while it runs nobody can use that
node's other CPUs. It is better to measure the peak with sacct and ask for about 20% more.
"""


# exercise 07.7
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --time=5
python my_table.py "$1"
"""
# submit: mib={{round(1.2 * ((15_000 + lab.seed % 20_000) * 8000 / 2**20 + 35))}}
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} --mem="${mib}M" lab07.sh {{lab.seed}}
