"""The reference of Slurm beside PBS: its Slurm column runs, and its PBS column is read."""

import re
import shlex
from pathlib import Path

import pexpect

import labkit
from labkit import practice
from tests.sample_jobs import submit
from tests.waiting import eventually

PAGE = (Path(__file__).parent.parent / "docs/slurm-and-pbs.md").read_text(encoding="utf-8")


def column(section, number):
    table = PAGE.partition(f"## {section}")[2].partition("\n## ")[0]
    cells = [row.split("|")[number + 1] for row in table.splitlines() if row.startswith("|")]
    found = [re.search("`(.*?)`", cell)[1] for cell in cells[2:]]
    assert len(found) > 4
    return found


def test_each_command(local):
    job = submit(local, "--begin=now+3600", "true")
    for command in column("Commands", 1):
        if "--pty" in command:
            program, *words = shlex.split(command)
            shell = pexpect.spawn(f"{practice.status().folder}/bin/{program}", words, timeout=60)
            shell.sendline("echo on-$SLURMD_NODENAME; exit")
            shell.expect(r"on-cpu\d")
            shell.close()
        else:
            reply = local.shell(command.replace("12", job.id))
            assert (reply.exit_code, reply.stderr) == (0, ""), command
    eventually(lambda: local.jobs() == [])
    assert job.wait().state == "CANCELLED"


def test_each_option(local):
    first = submit(local, "--hold", "true")
    for option in column("Options", 1):
        script = f"#!/bin/bash\n#SBATCH {option.replace(':12', f':{first.id}')}\n#SBATCH -H\ntrue\n"
        Path("option.sh").write_text(script)
        assert local.shell("sbatch option.sh").stdout.startswith("Submitted"), option
    for option in column("Options", 2):
        assert labkit.check_script(f"#!/bin/bash\n#PBS {option}\ntrue\n", "pbs").ok, option


def test_each_variable(local, folder):
    lines = [f'echo "{variable}"' for variable in column("Variables", 1)]
    job = submit(local, "-c2 --array=7", "\n".join(lines)).wait()
    assert job.output().splitlines()[-5:-1] == [job.id, str(folder), "2", "7"]
    assert re.search(r"\ncpu\d\n$", job.output())
