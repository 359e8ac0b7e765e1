"""The practice cluster: real Slurm and a real sshd, run by an ordinary user on one machine."""

from labkit.practice import gpus as gpus  # lessons use these two modules by name
from labkit.practice import without_x11 as without_x11
from labkit.practice.account import new_account
from labkit.practice.control import down, environment, status, up

__all__ = ["down", "environment", "new_account", "status", "up"]
