#!/bin/bash
#SBATCH --time=5
#SBATCH --mem=100M
#SBATCH --job-name=array
#SBATCH --array=0-1
echo "task $SLURM_ARRAY_TASK_ID"
