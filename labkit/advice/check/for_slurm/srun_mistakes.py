"""Find an srun line that would start nothing. sbatch accepts the script, and the job fails."""

import re
from dataclasses import replace

from labkit.advice.check.grant import Grant
from labkit.advice.check.spelling import one_slip_from
from labkit.model.script import Problem
from labkit.schedulers.slurm.sbatch_options import SBATCH
from labkit.schedulers.slurm.srun_command import SRUN, Srun

# Inside a job srun knows the job's tasks, and the newest releases take --gres=gpu=1.
_MAY_WORK = ("tasks-missing", "gres-equals")
_NEED_NO_PROGRAM = {"help", "usage", "version", "test-only", "mpi"}  # as in --mpi=list
_OF_MPIRUN = {"bind-to": "Use --cpu-bind.", "map-by": "Use --distribution."}


def refusal_of(srun: Srun, arguments: list[str], grant: Grant) -> Problem | None:
    """Why srun would start nothing, unless the shell has yet to fill in one of its options."""
    words = arguments[: len(arguments) - len(srun.command)]
    if any(re.search(r"[$`{<\[]", word) for word in words):
        return None
    if problem := next((each for each in srun.problems if each.code not in _MAY_WORK), None):
        if problem.code == "unknown-option":
            return _misspelt(problem, words[-1].lstrip("-").partition("=")[0])
        if "-np" in words:
            return replace(problem, what="-np is an option of mpirun.", fix="Write -n.")
        return problem
    if srun.request.gpus and grant.gpus_on_a_node == 0 and "jobid" not in srun.options:
        what = "It asks for a GPU, and the job has none."
        return Problem(1, "no-gpu-requested", what, grant.wording.ask_for_gpu)
    return _no_program(srun)


def _misspelt(problem: Problem, name: str) -> Problem | None:
    """A site's plug-ins add options, such as --container-image, so only a near miss is reported."""
    if name in SBATCH.names:
        return replace(problem, what=f"Only sbatch has --{name}.", fix="Take it off this line.")
    if name in _OF_MPIRUN:
        return replace(problem, what=f"--{name} is an option of mpirun.", fix=_OF_MPIRUN[name])
    if any(known.startswith(name) for known in SRUN.names):  # it is cut too short
        return problem
    meant = one_slip_from(name, SRUN.names)
    return replace(problem, fix=f"Did you mean --{meant}?") if meant else None


def _no_program(srun: Srun) -> Problem | None:
    if not srun.command and not srun.options.keys() & _NEED_NO_PROGRAM:
        fix = "Name it on this line. After a \\, it must be on the very next line."
        return Problem(1, "srun-without-program", "It names no program.", fix)
    if srun.command and (found := re.match(r"([\w-]{1,50})=", srun.command[0])):
        what = f"It takes {found[1]}=... for the program."
        fix = "Put a variable before srun, or in an `export` line. An option starts with --."
        return Problem(1, "srun-without-program", what, fix)
    return None
