"""Run one point of a plan with papermill. This file is sent to the site, and needs no labkit.

Usage: python on_node.py FIRST_POINT
"""

import json
import logging
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.manager import AsyncKernelManager
from papermill.iorw import LocalHandler, papermill_io

HERE = Path(__file__).resolve().parent


class WholeFiles(LocalHandler):  # type: ignore[misc]
    """papermill saves after each cell. A job that is killed just then must keep the last copy."""

    def write(self, text: str, path: str) -> None:
        draft = Path(f"{path}.part")
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)


def kernel_without_ports(folder: str) -> type[AsyncKernelManager]:
    """Kernels that start together on one node can choose the same port. Files cannot clash."""

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options, transport="ipc", ip=f"{folder}/kernel")

    return Manager


def run(plan: dict[str, Any], number: int, folder: Path, stack: ExitStack) -> None:
    # Each point of a sweep works in its own folder, so that their results do not collide.
    for name in plan["inputs"] if plan["swept"] else []:
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(Path(name).resolve())
        stack.callback((folder / name).unlink, missing_ok=True)
    sockets = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
    papermill_io.register("local", WholeFiles())
    papermill.execute_notebook(
        str(HERE / "input.ipynb"),
        str(folder / "executed.ipynb"),
        parameters=plan["parameters"] | plan["points"][number],
        kernel_name=plan["kernel"],
        cwd=str(folder) if plan["swept"] else None,
        progress_bar=False,
        log_output=True,
        autosave_cell_every=5,
        start_timeout=300,
        kernel_manager_class=kernel_without_ports(sockets),
    )


def main() -> None:
    plan = json.loads((HERE / "run.json").read_bytes())
    index = os.environ["SLURM_ARRAY_TASK_ID"] if plan["swept"] else "0"
    number = int(sys.argv[1]) + int(index)
    folder = HERE / "points" / str(number)
    folder.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    # At the time limit, leave through papermill's `finally`, which saves the notebook.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    began = time.monotonic()
    try:
        with ExitStack() as stack:
            run(plan, number, folder, stack)
    except papermill.PapermillExecutionError as error:
        sys.exit(str(error))  # the cell's own traceback, without papermill's
    (folder / "seconds.txt").write_text(f"{time.monotonic() - began:.1f}")


if __name__ == "__main__":
    main()
