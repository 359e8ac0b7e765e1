"""The model answers of lesson 20. That of 20.2 and 20.a is heat.c, beside this file."""


# exercise 20.1
def next_temperature(left, middle, right):
    return (left + middle + right) / 3


# exercise 20.3
lab_script = r"""
#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --mem=300M
#SBATCH --time=3
set -e
mpicc -O2 heat.c -o heat
srun ./heat 10 50 "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab20.sh {{lab.seed}}

# exercise 20.4
long_rods = """
In each step a rank sends only its two end cells, however many cells it has. Its work grows with
its cells. So on the long rod the messages are a tiny share of the time, and the ranks pay off.
"""
