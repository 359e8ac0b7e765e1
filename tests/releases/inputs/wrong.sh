#!/bin/bash
#SBATCH --mem=lots
echo hello
#SBATCH --time=5
