import numpy as np


# exercise 12.1
def energy(spins):
    above, left = np.roll(spins, 1, axis=0), np.roll(spins, 1, axis=1)
    return -np.sum(spins * (above + left))


# exercise 12.2
def shortest_time(size, operations, bandwidth, rate, cores):
    return max(size / bandwidth, operations / (rate * cores))


# exercise 12.3
def finish_time(durations, workers):
    free_at = [0] * workers
    for seconds in durations:
        free_at[free_at.index(min(free_at))] += seconds
    return max(free_at)


# exercise 12.4
sixty_four_threads = """
It does one addition for each pair of numbers, so it is bound by memory, and the threads share the
node's bandwidth. I would time it on arrays that fit in a cache. float32 or more nodes would help.
"""


# exercise 12.5
lab_script = r"""
#!/bin/bash
#SBATCH --cpus-per-task=1
#SBATCH --mem=250M
#SBATCH --time=4
python -m cProfile -s tottime spins_mended.py 400 "$1" > mended_profile.txt
head -n 20 mended_profile.txt
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab12.sh {{lab.seed}}
