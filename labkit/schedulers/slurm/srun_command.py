"""Read the words of an srun command: its options, and the program that it starts."""

from collections import deque
from dataclasses import dataclass

from labkit.model.script import Problem, Request
from labkit.schedulers.slurm.sbatch_options import SBATCH, Refused, Vocabulary, take_option
from labkit.schedulers.slurm.sbatch_script import read_request, valid_options

# How srun's options differ from sbatch's, in any release of Slurm from 22.05 to 26.05.
_SBATCH_ALONE = """
    array batch container-type export-file external get-user-env ignore-pbs kill-on-invalid-dep
    no-requeue parsable requeue wait-all-nodes wrap
"""
_NEED_A_VALUE = """
    accel-bind bcast-exclude cpu-bind cpu_bind epilog het-group ignore-signals jobid mpi
    msg-timeout pack-group prolog relative runtime slurmd-debug task-epilog task-prolog threads
    treewidth wait
"""
_MAY_HAVE_A_VALUE = """
    bcast compress external-launcher immediate kill-on-bad-exit overlap pty send-libs x11
"""
_TAKE_NO_VALUE = """
    async debugger-test disable-status exact interactive label multi-prog no-allocate preserve-env
    quit-on-interrupt unbuffered wait-for-children whole
"""
_SHORT = """
    E:preserve-env I:immediate K:kill-on-bad-exit l:label r:relative T:threads u:unbuffered
    X:disable-status Z:no-allocate
"""

SRUN = Vocabulary(
    names=SBATCH.names.difference(_SBATCH_ALONE.split()).union(
        (_NEED_A_VALUE + _MAY_HAVE_A_VALUE + _TAKE_NO_VALUE).split()
    ),
    with_value=SBATCH.with_value.union(_NEED_A_VALUE.split()),
    without_value=SBATCH.without_value.union(_TAKE_NO_VALUE.split()) - {"wait"},
    short={letter: name for letter, name in SBATCH.short.items() if name != "array"}
    | {pair[0]: pair[2:] for pair in _SHORT.split()},
)


@dataclass(frozen=True)
class Srun:
    """An srun command that has been read. srun would refuse it if there are `problems`."""

    request: Request
    options: dict[str, str]  # by long name; the last value wins
    command: list[str]
    problems: list[Problem]


def parse_srun(arguments: list[str]) -> Srun:
    """Read the words after `srun`. Its options end at the first word that is not one."""
    queue, options = deque((1, word) for word in arguments), []
    problems: list[Problem] = []
    while queue and queue[0][1].startswith("-") and not problems:
        line, word = queue.popleft()
        if word == "--":
            break
        try:
            options.append(take_option(line, word, queue, SRUN))
        except Refused as refused:
            problems.append(Problem(line, *refused.args))
    valid = valid_options(options, problems)
    if "gres" in valid and "=" in valid["gres"].value:  # only the newest releases take it
        what, fix = "Invalid generic resource (gres) specification.", "Write it as in gpu:1."
        problems.append(Problem(1, "gres-equals", what, fix))
    values = {name: option.value for name, option in valid.items()}
    return Srun(read_request(valid), values, [word for _, word in queue], problems)
