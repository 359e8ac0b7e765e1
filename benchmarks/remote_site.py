"""What labkit adds to a call over SSH, and how many calls a long sweep takes.

It runs a cluster of its own, and reaches it through its real sshd.
"""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import labkit
from benchmarks.advice import judge, milliseconds
from benchmarks.practice_cluster import report
from labkit import practice
from labkit.connection.ssh_client import SshClient


def status_call(cluster: labkit.Cluster) -> None:
    client = SshClient(cluster.site)

    def bare() -> None:
        subprocess.run(client.command("squeue"), check=True, capture_output=True)

    report("a status call, with no shared login", milliseconds(cluster.jobs, 15), "ms")
    if not client.log_in():
        raise SystemExit("The practice cluster refused the login.")
    try:
        pairs = [(milliseconds(cluster.jobs, 1)[0], milliseconds(bare, 1)[0]) for _ in range(60)]
    finally:
        client.log_out()
    report("a status call, after labkit login", [ours for ours, _ in pairs], "ms")
    report("ssh host squeue, on the same connection", [theirs for _, theirs in pairs], "ms")
    judge("status call / bare ssh", median(ours / theirs for ours, theirs in pairs), 1.5)


def sweep(cluster: labkit.Cluster, points: int) -> None:
    cell = {"cell_type": "code", "id": "a", "metadata": {"tags": ["parameters"]}, "source": "n = 0"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}
    Path("sweep.ipynb").write_text(json.dumps(notebook))
    gate = cluster.submit(labkit.Job("sleep 290"))  # the points wait for it, and so never run

    def submit() -> None:
        labkit.run_notebook("sweep.ipynb", sweep={"n": range(points)}, cluster=cluster, after=gate)

    report(f"submitting a sweep of {points:,} points", milliseconds(submit, 1), "ms")
    arrays = [job.id for job in cluster.jobs() if job.id != gate.id]
    judge("  sbatch calls, with arrays of up to 1,001", len(arrays), -(-points // 1001))
    cluster.cancel(*arrays, gate.id)
    gate.wait()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["LABKIT_HOME"] = folder
        try:
            practice.up()
            cluster = labkit.connect("practice-ssh")
            status_call(cluster)
            for points in (1000, 5000):
                sweep(cluster, points)
        finally:
            practice.down()


if __name__ == "__main__":
    main()
