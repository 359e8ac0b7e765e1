"""%%site runs a cell on the cluster's login node, and %%laptop on the student's own computer.

Both replace {{ expression }} by its value in the notebook, quoted so that it stays one word.
"""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.core.magic import no_var_expand

from labkit.advice.waiting.waiting_card import Waiting
from labkit.cluster import Cluster, connect
from labkit.connection import Reply
from labkit.connection.shell import interruptible, tethered, watch_program, without_input
from labkit.display.live_output import live_display
from labkit.errors import BadInput, CommandFailed
from labkit.files.folders import ONLY_SHOWN
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.next_steps import to_explain
from labkit.model.site import Site

_PLACEHOLDER = re.compile(r"\{\{(.+?)\}\}")


def register(shell: Any) -> None:
    """Add both magics to an IPython shell."""

    def site(line: str, cell: str) -> None:
        """Run bash on the login node of `cluster`. With --may-fail, an error is only shown."""
        cluster = shell.user_ns.get("cluster")
        cluster = cluster if isinstance(cluster, Cluster) else connect()
        _run_cell(cluster.shell, line, cell, shell.user_ns, cluster.site)
        cluster.watcher.expect_news()  # the cell may have run sbatch or scancel

    def laptop(line: str, cell: str) -> None:
        """Run bash on this computer, in `laptop_folder` if the notebook has set one."""
        folder = Path(shell.user_ns.get("laptop_folder", "."))

        def run(lines: str) -> Reply:
            if (reason := folder / ONLY_SHOWN).exists():
                return Reply(0, f"Skipped: {reason.read_text()}\n", "")
            script = interruptible(f"cd {shlex.quote(str(folder))} || exit\n{lines}")
            script = tethered(without_input(script))
            with live_display() as show, when_stopped(lambda: "The cell's commands are stopped."):
                return watch_program(
                    ["bash", "-s"], script, lambda so_far: show(Waiting([], printed=so_far))
                )

        _run_cell(run, line, cell, shell.user_ns)

    for magic in (site, laptop):
        shell.register_magic_function(no_var_expand(magic), "cell")


def _run_cell(
    run: Callable[[str], Reply],
    line: str,
    cell: str,
    names: dict[str, Any],
    site: Site | None = None,
) -> None:
    if line.strip() not in ("", "--may-fail"):
        raise BadInput("The only option here is --may-fail. Put commands on the lines below.")
    may_fail = bool(line.strip())
    commands = _PLACEHOLDER.sub(lambda found: shlex.quote(str(eval(found[1], names))), cell)
    if commands != cell:  # show what a person would really type
        print(re.sub(r"(?m)^(?=[^\s#])", "$ ", commands.strip()), end="\n\n")
    reply = run(f"exec 2>&1\n{'' if may_fail else 'set -e'}\n{commands}")
    print(reply.stderr + reply.stdout, end="")
    if reply.exit_code and may_fail:
        print(f"[exit status {reply.exit_code}]")
    elif reply.exit_code:
        raise CommandFailed(
            f"A command ended with status {reply.exit_code}. {_where_to_look(reply, site)}"
        )


def _where_to_look(reply: Reply, site: Site | None) -> str:
    """`sbatch --wait` ends with its job's status, and prints only the job's id."""
    if site and (job := re.search(r"Submitted batch job (\d+)\s*$", reply.stdout)):
        return f"Job {job[1]} seems to have failed. To see why: {to_explain(site, job[1])}"
    return "Its message is above."
