"""Slurm. slurm_scheduler.py joins the other files into a `Scheduler`, so start there."""
