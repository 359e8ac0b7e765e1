import math

import numpy as np


# exercise 03.1
def estimate_pi(xs, ys):
    hits = 0
    for x, y in zip(xs, ys, strict=True):
        if x * x + y * y < 1:
            hits += 1
    return 4 * hits / len(xs)


# exercise 03.2
def samples_needed(error):
    return math.ceil((1.64 / error) ** 2)


# exercise 03.3
mended_script = r"""
#!/bin/bash
#SBATCH --job-name=pi-mended
#SBATCH --time=00:02:00
#SBATCH --cpus-per-task=1
#SBATCH --mem=300M
echo "Starting"
python pi_loop.py 1000000 1
"""


# exercise 03.4
def hits_with_numpy(x, y):
    return np.sum(x * x + y * y < 1)


# exercise 03.5
best_way = {
    "32 cores of one node work on one table in memory": "shared memory",
    "the data is too large for the memory of any one node": "message passing",
    "the same small sum for each of a billion pixels": "GPU",
}


# exercise 03.6
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --mem=250M
#SBATCH --time=4
python pi_loop.py 100000 "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab03.sh {{lab.seed}}
