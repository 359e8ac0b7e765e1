"""Slurm: read a script (script), ask (commands), understand (replies)."""
