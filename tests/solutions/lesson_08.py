# exercise 08.1
steps_script = r"""
#!/bin/bash
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=00:10:00
srun --ntasks=1 --cpus-per-task=2 --exact --mem=1G python simulate.py hot &
srun --ntasks=1 --cpus-per-task=2 --exact --mem=1G python simulate.py cold &
wait
"""


# exercise 08.2
array_script = r"""
#!/bin/bash
#SBATCH --array=1-50%5
#SBATCH --output=analyse-%A_%a.out
#SBATCH --cpus-per-task=1
#SBATCH --mem=500M
#SBATCH --time=00:10:00
python analyse.py "data_${SLURM_ARRAY_TASK_ID}.csv"
"""


# exercise 08.3
def indices_to_repeat(lines):
    indices = []
    for line in lines:
        task, state = line.split("|")
        if state != "COMPLETED":
            indices.append(task.split("_")[1])
    return ",".join(indices)


# exercise 08.4
def pair_for(index, sizes, seeds):
    return sizes[index // len(seeds)], seeds[index % len(seeds)]


# exercise 08.5
signal_script = r"""
#!/bin/bash
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --mem=2G
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
srun python train.py
"""


# exercise 08.6
two_thousand_files = """
The job waits until ten whole nodes are free, and near its end it holds them all for a few slow
files. If it meets its time limit, it is hard to see which files are done. An array with a
throttle starts as soon as one CPU is free, and a failed index can be run again alone.
"""


# exercise 08.7
lab_script = r"""
#!/bin/bash
#SBATCH --array=1-3
#SBATCH --cpus-per-task=1
#SBATCH --mem=250M
#SBATCH --time=3
start=$(((SLURM_ARRAY_TASK_ID - 1) * 100000))
labkit pi --backend numpy --samples 100000 --start "$start" --seed "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab08.sh {{lab.seed}}
