"""Run one point of a plan with papermill. This file is sent to the site, and needs no labkit.

Usage: python on_node.py FIRST_POINT    runs that point plus this array task's index
       python on_node.py shared         runs point after point, until none is left
"""

import filecmp
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.iorw import LocalHandler, papermill_io

HERE = Path(__file__).resolve().parent
LARGEST_COPY = 100 * 10**6  # a larger input is only linked, and is read-only
LARGEST_COPY_IN_A_SWEEP = 10 * 10**6
STOPPED = 128 + signal.SIGTERM


class WholeFiles(LocalHandler):  # type: ignore[misc]
    """Saves a notebook whole or not at all, so that a job killed while saving keeps a copy."""

    def write(self, text: str, path: str) -> None:
        draft = Path(f"{path}.part")
        try:
            draft.write_text(text, encoding="utf-8", errors="replace")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def kernel_without_ports(folder: str) -> type[AsyncKernelManager]:
    """A kernel manager that uses socket files. Kernels on one node could pick the same port."""

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options, transport="ipc", ip=f"{folder}/kernel")

    return Manager


def lay_out_inputs(folder: Path, largest_copy: int, stack: ExitStack) -> None:
    """Give a point its own copy of the inputs. Unchanged ones are removed again at the end."""
    for source in sorted((HERE / "inputs").rglob("*")):
        target = folder / source.relative_to(HERE / "inputs")
        if source.is_dir():
            target.mkdir(exist_ok=True)
            continue
        target.unlink(missing_ok=True)  # from an earlier try, if the job was requeued
        if source.stat().st_size <= largest_copy:
            shutil.copy2(source, target)
        else:
            source.chmod(0o555 & source.stat().st_mode)
            target.symlink_to(source)
        stack.callback(remove_if_unchanged, target, source)


def remove_if_unchanged(file: Path, source: Path) -> None:
    """A file that was written again is a result, even if its contents are the same."""
    is_as_old = file.is_file() and file.stat().st_mtime_ns == source.stat().st_mtime_ns
    if file.is_symlink() or (is_as_old and filecmp.cmp(file, source, shallow=False)):
        file.unlink()


def as_plain_text(path: Path) -> str:
    """Escape a path's braces, into which papermill would otherwise fill parameters."""
    return str(path).replace("{", "{{").replace("}", "}}")


def run(plan: dict[str, Any], number: int, folder: Path, stack: ExitStack) -> None:
    """Execute the notebook with the parameters of one point."""
    lay_out_inputs(folder, LARGEST_COPY_IN_A_SWEEP if plan["swept"] else LARGEST_COPY, stack)
    (folder / plan["place"]).mkdir(parents=True, exist_ok=True)
    sockets = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
    # For paths that start like this. A second handler for "local" would never be chosen.
    papermill_io.register(str(folder), WholeFiles())
    papermill.execute_notebook(
        as_plain_text(HERE / "input.ipynb"),
        as_plain_text(folder / "executed.ipynb"),
        parameters=plan["parameters"] | plan["points"][number],
        kernel_name=plan["kernel"],
        cwd=str(folder / plan["place"]),
        progress_bar=False,
        log_output=True,
        autosave_cell_every=5,
        start_timeout=300,
        kernel_manager_class=kernel_without_ports(sockets),
    )


def share_points(plan: dict[str, Any]) -> None:
    """Run each point that no other task has claimed, in a process of its own."""
    states: list[str] = []
    for number in range(len(plan["points"])):
        claim = HERE / "claims" / str(number)
        try:
            claim.mkdir()  # of several tasks that try, only one succeeds
        except FileExistsError:
            continue
        write_claim(claim, "")
        try:
            states.append(run_apart(number, plan["seconds"]))
        except SystemExit:
            if states:  # earlier points used up its time, so leave it to a later job
                shutil.rmtree(claim)
            raise
        write_claim(claim, states[-1])
    sys.exit(any(state != "COMPLETED" for state in states))


def write_claim(claim: Path, state: str) -> None:
    job = os.getenv("PBS_JOBID") or os.environ["SLURM_ARRAY_JOB_ID"]
    task = int(os.environ["SLURM_ARRAY_TASK_ID"])
    WholeFiles().write(
        json.dumps({"job": job, "task": task, "state": state}), f"{claim}/claim.json"
    )


def run_apart(number: int, seconds: int) -> str:
    """Run one point within its own time limit, and return its state."""
    variables = os.environ | {"SLURM_ARRAY_TASK_ID": "0"}
    with subprocess.Popen([sys.executable, __file__, str(number)], env=variables) as point:
        try:
            if point.wait(seconds) in (STOPPED, -signal.SIGTERM):
                time.sleep(2)  # if the whole job is being stopped, our own signal follows
        except subprocess.TimeoutExpired:
            point.terminate()
            return "TIMEOUT"
    return "FAILED" if point.returncode else "COMPLETED"


def run_one_point(plan: dict[str, Any]) -> None:
    """Run this job's point, and on success write down how long it took."""
    index = os.environ["SLURM_ARRAY_TASK_ID"] if plan["swept"] else "0"
    number = int(sys.argv[1]) + int(index)
    folder = HERE / "points" / str(number)
    folder.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    began = time.monotonic()
    try:
        with ExitStack() as stack:
            run(plan, number, folder, stack)
    except papermill.PapermillExecutionError as error:
        sys.exit(str(error))  # the cell's own traceback, without papermill's
    except DeadKernelError:
        (folder / ".error").write_text("The kernel died")
        sys.exit("The kernel died: it crashed, or was killed.")
    (folder / ".seconds").write_text(f"{time.monotonic() - began:.1f}")


def main() -> None:
    # At the time limit, leave through papermill's `finally`, which saves the notebook.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(STOPPED))
    plan = json.loads((HERE / "run.json").read_bytes())
    share_points(plan) if sys.argv[1] == "shared" else run_one_point(plan)


if __name__ == "__main__":
    main()
