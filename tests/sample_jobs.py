"""Small jobs and batch scripts that several test files use."""

from pathlib import Path

SMALL = {"memory": "100M"}


def script(options, commands="python pi.py"):
    """The options are on line 2, and the commands start on line 3."""
    return f"#!/bin/bash\n#SBATCH --time=5 {options}\n{commands}\n"


def submit(cluster, options, lines):
    Path("job.sh").write_text(f"#!/bin/bash\n#SBATCH -t 5 --mem=100M {options}\n{lines}\n")
    return cluster.submit_script("job.sh")


def hold(mib, seconds=3):
    return f"python -c \"import sys, time; x = b'x' * ({mib} << 20); time.sleep({seconds})\""


def named(cluster, name):
    return [job.id for job in cluster.jobs(ended=True) if job.name == name]
