"""Slurm: write a script (render), read one (script), ask (commands), understand (replies)."""
