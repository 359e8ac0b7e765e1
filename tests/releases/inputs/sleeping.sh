#!/bin/bash
#SBATCH --time=5
#SBATCH --mem=100M
#SBATCH --job-name=sleeping
sleep 280
