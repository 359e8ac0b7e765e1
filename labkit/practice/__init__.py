"""The practice cluster: real Slurm and a real sshd, run by an ordinary user on one machine."""

from labkit.practice.account import new_account
from labkit.practice.control import down, environment, status, up

__all__ = ["down", "environment", "new_account", "status", "up"]
