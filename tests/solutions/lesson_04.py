from labkit.montecarlo import count_hits


# exercise 04.1
def workers_for(environment):
    return int(environment.get("SLURM_CPUS_PER_TASK", 1))


# exercise 04.2
def split(samples, parts):
    size, extra = divmod(samples, parts)
    shares, start = [], 0
    for part in range(parts):
        count = size + 1 if part < extra else size
        shares.append((start, count))
        start += count
    return shares


# exercise 04.3
def worker_hits(worker, workers, samples, seed):
    start, count = split(samples, workers)[worker]
    return count_hits(count, seed, start)


# exercise 04.4
pool_script = r"""
#!/bin/bash
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=3
#SBATCH --mem=900M
#SBATCH --time=00:05:00
python pi_stream.py 10000000 1
"""


# exercise 04.5
def speed_up(serial, workers):
    return 1 / (serial + (1 - serial) / workers)


# exercise 04.6
my_curve = """
It is less than 4. Starting the workers and collecting their results is serial work that does not
shrink. Also, workers beyond the computer's real cores only take turns.
"""


# exercise 04.7
lab_script = r"""
#!/bin/bash
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=400M
#SBATCH --time=5
for workers in 1 2 3 4; do
    python timed_pool.py "$workers" "$1"
done
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab04.sh {{lab.seed}}
