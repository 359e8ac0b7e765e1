import math


# exercise 13.1
def latency_and_bandwidth(small_bytes, small_seconds, large_bytes, large_seconds):
    bandwidth = (large_bytes - small_bytes) / (large_seconds - small_seconds)
    return small_seconds - small_bytes / bandwidth, bandwidth


# exercise 13.4
def sweep_seconds(size, ranks, spin_seconds, latency, bandwidth):
    messages = 4 if ranks > 1 else 0
    return math.ceil(size / ranks) * size * spin_seconds + messages * (latency + size / bandwidth)


# exercise 13.5
one_spin_at_a_time = """
10,000 messages pay the latency 10,000 times, which is 20 ms. One message takes 2 + 1 = 3 µs.
Twice the bandwidth would save half a microsecond of the 20 ms, so send the row as one message.
"""


# exercise 13.6
lab_script = r"""
#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=3
#SBATCH --cpus-per-task=1
#SBATCH --mem=1G
#SBATCH --time=5
srun --nodes=1 --ntasks=3 python ising_swap.py 100 20 "$1"
srun --nodes=2 --ntasks=3 python ising_swap.py 100 20 "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab13.sh {{lab.seed}}
