#!/bin/bash
#SBATCH --time=5
#SBATCH --mem=100M
#SBATCH --job-name=failing
echo starting
no-such-program
