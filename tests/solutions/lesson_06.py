# exercise 06.1
def count_below(comm, my_numbers, limit):
    limit = comm.bcast(limit, root=0)
    mine = sum(number < limit for number in my_numbers)
    return comm.reduce(mine, root=0)


# exercise 06.2
def neighbours(rank, size):
    return (rank - 1) % size, (rank + 1) % size


# exercise 06.3
def efficiency(seconds_with_one, seconds_with_many, ranks):
    return seconds_with_one / seconds_with_many / ranks


# exercise 06.4
hybrid_script = r"""
#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=2
#SBATCH --mem=1G
#SBATCH --time=00:05:00
srun --cpus-per-task=2 python pi_hybrid.py 10000000 1
"""

# exercise 06.5
four_answers = """
The launcher and the MPI library do not fit together, so each of the four copies is rank 0 of 1
and does all the work. I would look at srun --mpi=list, or use that library's own mpirun.
"""


# exercise 06.6
lab_script = r"""
#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=1
#SBATCH --mem=500M
#SBATCH --time=5
srun --nodes=1 --ntasks=1 python timed_ranks.py "$1"
for ranks in 2 3 4; do
    srun --ntasks="$ranks" python timed_ranks.py "$1"
done
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab06.sh {{lab.seed}}
