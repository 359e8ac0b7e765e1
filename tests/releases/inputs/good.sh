#!/bin/bash
#SBATCH --time=5
#SBATCH --mem=100M
#SBATCH --job-name=good
echo hello
echo done > result.txt
