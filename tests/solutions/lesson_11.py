# exercise 11.1
def gpus_in_job(option, number, nodes, tasks_per_node):
    if option == "--gpus":
        return number
    if option == "--gpus-per-task":
        return number * nodes * tasks_per_node
    return number * nodes


# exercise 11.2
def place_of(rank, gpus_per_node):
    return rank // gpus_per_node, rank % gpus_per_node


# exercise 11.3
def whole_gradient(gradients, counts):
    total = sum(gradient * count for gradient, count in zip(gradients, counts, strict=True))
    return total / sum(counts)


# exercise 11.4
ddp_script = r"""
#!/bin/bash
#SBATCH --partition=gpu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=2
#SBATCH --mem=16G
#SBATCH --time=00:30:00
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
MASTER_ADDR=$(scontrol show node "$first_node" | grep -oP 'NodeAddr=\K\S+')
MASTER_PORT=$((10000 + SLURM_JOB_ID % 10000))
export MASTER_ADDR MASTER_PORT
srun python train.py
"""

# exercise 11.5
eight_gpus = """
Four: DataParallel is one process, so it cannot leave the first node. Its threads share one GIL,
and it copies the model to each GPU in every step. I would use DistributedDataParallel, with
--ntasks-per-node=4 and srun.
"""


# exercise 11.6
lab_script = r"""
#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=3
#SBATCH --cpus-per-task=1
#SBATCH --mem=500M
#SBATCH --time=4
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
MASTER_ADDR=$(scontrol show node "$first_node" | grep -oP 'NodeAddr=\K\S+')
MASTER_PORT=$((10000 + SLURM_JOB_ID % 10000))
export MASTER_ADDR MASTER_PORT
srun --kill-on-bad-exit=1 python meet_and_count.py "$1"
"""
# submit: sbatch --job-name={{lab.name}} --partition={{cpu}} lab11.sh {{lab.seed}}
