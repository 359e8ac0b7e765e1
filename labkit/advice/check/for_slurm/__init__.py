"""The mistakes that `labkit check` knows in a script for Slurm."""
