"""Submit a script to real Slurm, and return what happened as plain data. Nothing here judges."""

import json
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.script_proof.proof_site import PYTHON
from tests.stand_in_programs import stand_in

RECORDER = f"#!{PYTHON}\n{Path(__file__).with_name('recorder.py').read_text()}"
PROGRAMS = (
    *("pi_loop.py", "pi_stream.py", "which_gpu.py", "pi_hybrid.py", "analyse.py", "simulate.py"),
    *("train.py", "pi_openmp", "count_darts.py", "in_the_shell.py"),
)
NEVER_STARTS = ("JobHeldUser", "JobHeldAdmin", "BeginTime", "DependencyNeverSatisfied")
PATIENCE = 400  # seconds, which only a broken or overloaded cluster uses up

# No PBS server is at hand. This job gives the script the variables and first folder of a PBS job.
AS_UNDER_PBS = """#!/bin/bash
export PBS_O_WORKDIR=$PWD PBS_JOBID=$SLURM_JOB_ID.server SCRATCHDIR=$SCRATCH/job_$SLURM_JOB_ID
export PBS_JOBNAME=darts PBS_O_HOME=$HOME NCPUS=2 PBS_NCPUS=2
mkdir "$SCRATCHDIR"
unset SCRATCH "${!SLURM@}"
cd
exec "$PROOF_CASE/answer"
"""


class Undecided(Exception):
    """The cluster did not get to the end of an answer in time."""


@contextmanager
def new_case(site):
    """A folder with a home, a scratch folder, and a working folder that holds the programs."""
    with tempfile.TemporaryDirectory(prefix="case", dir=site.folder) as name:
        case = Path(name)
        for part in ("home", "scratch", "work", "runs"):
            (case / part).mkdir()
        for program in PROGRAMS:
            (case / "work" / program).write_text(RECORDER)
        (case / "scratch/darts.other").write_text("another job's\n")
        (case / "work/pi_openmp").chmod(0o755)
        (case / "work/darts.txt").write_text("0.5 0.5\n")
        yield case


def fields(line):
    """Read one of scontrol's one-line records."""
    return dict(word.split("=", 1) for word in line.split() if "=" in word)


def records(site, job_id):
    lines = site.run("scontrol", "--oneliner", "show", "job", job_id).splitlines()
    return [fields(line) for line in lines if line.startswith("JobId=")]


def runs_in(case):
    return [json.loads(file.read_text()) for file in sorted((case / "runs").iterdir())]


def files_in(folder):
    """Each file's text and each folder's None, by relative path. The programs are left out."""
    return {
        str(path.relative_to(folder)): path.read_text(errors="replace") if path.is_file() else None
        for path in folder.rglob("*")
        if path.name not in PROGRAMS and "__pycache__" not in path.parts
    }


def _sbatch(site, case, text, *options, part=""):
    """Run sbatch, and return its reply and the options that it says it has read."""
    (case / "job.sh").write_text(text)
    reply = subprocess.run(
        ["sbatch", "--verbose", "--parsable", *options, case / "job.sh"],
        cwd=case / "work",
        env=site.environment(case) | {"PROOF_PART": part},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return reply, dict(re.findall(r"(?m)^sbatch: ([a-z-]+) +: (.*)$", reply.stderr))


def _ignored_options(site, case, text, read):
    """The options that sbatch reads differently once every directive is moved to the top."""
    lines = text.splitlines()
    directives = [line.strip() for line in lines if line.strip().startswith("#SBATCH")]
    if lines[1 : len(directives) + 1] == directives:
        return []
    _, moved = _sbatch(site, case, "\n".join(["#!/bin/bash", *directives, ""]), "--test-only")
    return sorted(name for name in moved if name != "test-only" and moved[name] != read.get(name))


def wait_for_the_end(site, job_id, meanwhile=lambda: None):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        time.sleep(0.5)
        meanwhile()
        waiting = site.run("squeue", "--noheader", f"--jobs={job_id}", "--format=%r").split()
        if not waiting or waiting[0] in NEVER_STARTS:
            found = records(site, job_id)
            if waiting:
                site.run("scancel", job_id)
            if waiting or all(job["JobState"] not in ("PENDING", "RUNNING") for job in found):
                return found
    site.run("scancel", job_id)
    raise Undecided(f"job {job_id} did not end")


def _interrupter(site, case, job_id, part, options):
    """A function that cancels or signals the job once, as soon as its program is ready."""

    def interrupt():
        if (case / "signalled").exists() or not any(run.get("ready") for run in runs_in(case)):
            return
        if part == "cancel":
            site.run("scancel", job_id)
        elif asked := re.match(r"(R?B?):?(\w+)", options.get("signal", "")):
            # The same signal, to the same processes, as Slurm would send hours later.
            whom = ["--batch"] if "B" in asked[1] else []
            site.run("scancel", f"--signal={asked[2]}", *whom, job_id)
        (case / "signalled").touch()

    return interrupt


def job(site, text, part="", pbs=False):
    """Run a script as a job. `part` is what its program does, as recorder.py lists."""
    with new_case(site) as case:
        if part == "array":
            for number in range(1, 51):
                (case / f"work/data_{number}.csv").touch()
        if pbs:
            (case / "answer").write_text(text)
            (case / "answer").chmod(0o755)
            text = AS_UNDER_PBS
        before = files_in(case / "work")
        reply, options = _sbatch(site, case, text, part=part)
        if reply.returncode:
            errors = [line for line in reply.stderr.splitlines() if "error" in line]
            return {"refused": (errors or reply.stderr.splitlines())[0]}
        job_id = reply.stdout.strip()
        asked = records(site, job_id)
        if "array" in options and part != "array":
            site.run("scancel", job_id)
        elif "array" in options:  # its own throttle is on record now, and 50 at once are too many
            site.run("scontrol", "update", f"JobId={job_id}", "ArrayTaskThrottle=5")
        ended = wait_for_the_end(site, job_id, _interrupter(site, case, job_id, part, options))
        (case / "work").chmod(0o700)
        if any(record["Restarts"] != "0" for record in ended):
            raise Undecided(f"Slurm could not launch job {job_id} at the first try")
        return {
            "id": job_id,
            "case": str(case),
            "options": options,
            "ignored": _ignored_options(site, case, text, options),
            "throttle": max(int(record.get("ArrayTaskThrottle", 0)) for record in asked),
            "records": ended,
            "runs": runs_in(case),
            "work": {k: v for k, v in files_in(case / "work").items() if k not in before},
            "scratch": files_in(case / "scratch"),
        }


# The script runs once for each id. Its srun only tells the port, and slow commands are cut short.
_TELL_THE_PORT = "[[ $* != *train* ]] || declare -p MASTER_PORT >&3"
_FOR_EACH_ID = """
srun() { . "$PROOF_CASE/bin/srun"; }
for name in scontrol squeue module hostname python sleep lscpu date head grep awk sed tee which; do
    eval "$name() { while read -r _; do :; done; echo node15; }"
done
script=$1; shift
for id; do
    printf '\\n%s ' "$id" >&3
    (export SLURM_JOB_ID=$id SLURM_JOBID=$id; set --; . "$script")
done 3>&1 >/dev/null 2>&1
"""


def ports_by_id(site, text, environment, ids):
    """The MASTER_PORT that real bash works out for job ids that Slurm cannot be made to give."""
    with new_case(site) as case:
        (case / "job.sh").write_text(text)
        here = {"PATH": f"{case}/bin:/usr/bin:/bin", "SLURM_SUBMIT_DIR": f"{case}/work"}
        stand_in(case / "bin", "srun", _TELL_THE_PORT)
        said = subprocess.run(
            ["bash", "-c", _FOR_EACH_ID, "bash", case / "job.sh", *map(str, ids)],
            cwd=case / "work",
            env=environment | site.environment(case) | here,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        ).stdout
    return dict(re.findall(r'(?m)^(\d+) (?:declare \S+ MASTER_PORT="(.*)")?', said))
