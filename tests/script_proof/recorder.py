"""The program that every task's script starts, under the task's own name, such as train.py.

It writes down how it was started, takes a moment, and notes whether it finished before the batch
script did. PROOF_PART chooses what else it does.
"""

import json
import os
import signal
import sys
import time

CASE, PART = os.environ["PROOF_CASE"], os.environ.get("PROOF_PART", "")
RUNS = f"{CASE}/runs"
# pathlib would double the time that this program takes to start.
exists, listdir, rename, chmod = os.path.exists, os.listdir, os.rename, os.chmod
real_path, open_file = os.path.realpath, open

facts = {
    "program": os.path.split(sys.argv[0])[1],
    "arguments": sys.argv[1:],
    "paths": [real_path(argument) for argument in sys.argv[1:]],
    "folder": real_path("."),
    "python": sys.executable,
    "terminal": os.isatty(0),
    "environment": {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("SLURM", "PROOF", "MASTER", "CUDA", "OMP", "LOADEDMOD", "PMI_RANK"))
    },
    "finished": False,
}


def note(**more):
    facts.update(more)
    with open_file(f"{CASE}/{os.getpid()}.draft", "w") as file:
        json.dump(facts, file)
    rename(file.name, f"{RUNS}/{os.getpid()}")


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(condition())


def another_is_running():
    """Whether another copy runs now, or saw this one while it ran."""
    for pid in set(listdir(RUNS)) - {str(os.getpid())}:
        with open_file(f"{RUNS}/{pid}") as file:
            other = json.load(file)
        if other.get("side_by_side", True):
            return True
    return False


def script_is_running():
    """Read the script's state. node17 has a namespace of its own, which hides most else of it."""
    try:
        with open_file(f"/proc/{os.environ.get('PROOF_SCRIPT_PID')}/status") as file:
            return "zombie" not in file.read()
    except OSError:
        return False


def compute_in_scratch():
    with open_file("darts.txt"), open_file("inside.tmp", "w"):
        pass
    if PART == "failure":
        sys.exit("The program fails.")
    if PART == "cancel":
        note(ready=True)
        time.sleep(120)
    with open_file("hits.txt", "w") as file:
        file.write("785 hits\n")
    if PART == "full home":
        chmod(f"{CASE}/work", 0o500)


def main():
    note()
    print("The program has started.", flush=True)
    if PART == "step":
        if step := os.environ.get("SLURM_STEP_ID"):
            note(step=os.popen(f"scontrol -o show step $SLURM_JOB_ID.{step}").read())
        note(side_by_side=wait_for(another_is_running, 8))
    if PART == "signal":
        signal.signal(signal.SIGUSR1, lambda *_: facts.update(told=True))
        note(ready=True)
        wait_for(lambda: exists(f"{CASE}/signalled"), 120)
        wait_for(lambda: facts.get("told"), 4)
        note()
    time.sleep(0.7)
    if facts["program"] == "count_darts.py":
        compute_in_scratch()
    note(finished=script_is_running())


if __name__ == "__main__":
    main()
