"""The exercises of lesson 10."""

import posixpath
import shlex
from random import Random
from typing import Any

from lab_checks import check_staging_lab
from labkit import check_script
from labkit.errors import BadInput
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.model import units
from labkit.schedulers.pbs import pbs_values
from labkit.schedulers.pbs.qsub_script import parse_script
from script_requirements import one_command, read_script, require
from staging_simulation import DATA, PROGRAM, RESULT, SCRATCH, WORK, StagingSimulation
from value_requirements import match_up


def check_places(answer: Any, _: Random) -> None:
    right = {
        "the program that you change every day": ("home", "It is small, and needs a backup."),
        "800 GB of temporary files that one job writes and reads": (
            "scratch",
            "They are large, and nobody needs them after the job.",
        ),
        "2 TB of data from a finished paper, to be kept for ten years": (
            "archive",
            "It is too large for one place, and would be purged from another.",
        ),
        "the only copy of a 5 MB table for next week's talk": (
            "home",
            "It must be safe from a purge, and quick to reach.",
        ),
    }
    match_up(answer, right, ("home", "scratch", "archive"))


def check_saving(answer: StudentFunction, inputs: Random) -> None:
    usual = ((50_000, 30, 210, 1900), (5, 1, 200, 2100), (7.5, 3, 130, 1700), (900, 2, 300, 110))
    drawn = (inputs.randrange(9001, 90_000, 2), inputs.randrange(5, 40), 170, 2300)
    for size, passes, shared, local in (*usual, drawn):
        direct, copy, there = passes * size / shared, size / shared, passes * size / local
        answer.expect(
            answer(size, passes, shared, local),
            direct - copy - there,
            (direct - there, "The copy to scratch takes time too: one read at the shared speed."),
            (copy + there - direct, "The sign is wrong. Where staging saves time, it is positive."),
            (copy + there, "That is the staged time. Subtract it from the time without staging."),
            (direct - copy - size / local, "The job reads the data `passes` times on scratch too."),
            (direct - size / local - there, "The copy reads from the shared disk, at its speed."),
            (0, "Return the difference as it is, even where it is small or negative."),
        )


def require_staging(text: str, scheduler: str) -> None:
    """The script must work in scratch, and leave something there only if the copy back fails."""
    run = StagingSimulation(text, scheduler, "none")
    home = "$PBS_O_WORKDIR" if scheduler == "pbs" else "$SLURM_SUBMIT_DIR"
    require(
        run.started_in,
        f"The script never gets as far as `python3 {PROGRAM}`. Is that line there, and does each "
        f"`cp` and `cd` before it work? The inputs are in `{home}`.",
    )
    folder = run.started_in[0]
    require(f"{folder}/".startswith(f"{SCRATCH}/"), "`cd` to scratch before the program starts.")
    require(
        f"{WORK}/{RESULT}" in run.files,
        f"`{RESULT}` does not arrive in `{home}`. Copy `{PROGRAM}` and `{DATA}` from there to "
        f"scratch first, and `{RESULT}` back before you clean up.",
    )
    require(f"{WORK}/{DATA}" in run.files, f"`{DATA}` is gone from `{home}`. Copy it, with `cp`.")
    require(not run.left_in_scratch, "When all goes well, the script leaves files in scratch.")
    require(not run.status, "When all goes well, the script must end with exit code 0.")
    require(
        not StagingSimulation(text, scheduler, "cancel").left_in_scratch,
        "A cancel during the program leaves files in scratch. A `trap` works only once bash has "
        "reached its line, so set it before the work begins.",
    )
    failed = StagingSimulation(text, scheduler, "program fails")
    require(
        not failed.left_in_scratch,
        "When the program fails, the script leaves files in scratch. Keep `set -e`, and let the "
        "trap catch `EXIT` as well as `TERM`.",
    )
    stuck = StagingSimulation(text, scheduler, "copy back fails")
    require(
        f"{folder}/{RESULT}" in stuck.files,
        f"When the copy back fails, the script deletes the only `{RESULT}`. Switch the trap off "
        "with `trap - EXIT TERM`, and clean up only after a copy that worked.",
    )
    require(
        any(folder in line for line in stuck.printed),
        "When the copy back fails, the log must say where the results are. `echo` the folder.",
    )
    require(stuck.status, "When the copy back fails, the job must fail too. Add `exit 1`.")


CARELESS_SCRIPT = """\
#!/bin/bash
#SBATCH --time=00:10:00
set -e
folder=$(mktemp -d "$SCRATCH/darts.XXXXXX")
echo "Working on $SLURMD_NODENAME in $folder"
cp count_darts.py darts.txt "$folder"
python3 count_darts.py
trap 'rm -rf "$folder"' EXIT TERM
cp hits.txt "$SLURM_SUBMIT_DIR"
"""


def check_mended(text: str, _: Random) -> None:
    read_script(text)
    require_staging(text, "slurm")


def check_rescue(text: str, _: Random) -> None:
    program, *words = one_command(text)
    node, file = "node17", "/scratch/darts.k3Qx9a/hits.txt"
    if program in ("scp", "rsync"):  # where a site lets you log in to a node
        file = f"{node}:{file}"
    else:
        require(program == "srun", "The login node cannot see that disk. Start with `srun`.")
        require("cp" in words, "The program for `srun` to run is `cp`.")
        flags, words = words[: words.index("cp")], words[words.index("cp") + 1 :]
        script = read_script(f"#!/bin/bash\n#SBATCH {shlex.join(flags)}\n", "srun")
        require(
            script.options.get("nodelist") == node,
            "Each node has its own disk. Ask for the node in the log, with `--nodelist`.",
        )
    paths = [posixpath.normpath(word) for word in words if not word.startswith("-")]
    require(len(paths) == 2, "A copy needs two paths: from where, and to where.")
    require(paths[0] == file, f"Copy `{RESULT}` from the folder in the log. Write its whole path.")
    require(
        paths[1].removeprefix("$PWD/") in (".", "$PWD", RESULT),
        "Copy it to your current folder, which is written `.`",
    )


def check_pbs(text: str, _: Random) -> None:
    try:
        script, findings = parse_script(text), check_script(text, "pbs").of("error", "warning")
    except BadInput as error:
        raise Mistake(str(error)) from None
    for finding in findings:
        raise Mistake(f"Line {finding.line}: {finding.message} {finding.fix}")
    require(text.startswith("#!") and "bash" in text.split("\n")[0], "Begin with `#!/bin/bash`.")
    chunks = pbs_values.chunks(script.options.get("select", ""))
    require(chunks, "Ask for a chunk, with a line that starts `#PBS -l select=1:`.")
    (many, chunk), *others = chunks or []
    require(many == 1 and not others, "One program needs one chunk: `select=1`.")
    require(chunk.get("ncpus") == "2", "Ask for the two CPUs in the chunk, with `ncpus`.")
    for name, gib in (("mem", 1), ("scratch_local", 2)):
        require(
            pbs_values.size(chunk.get(name, "")) == gib * units.GIB,
            f"Ask for {gib} GiB of `{name}` in the chunk. PBS writes GiB as `gb`.",
        )
    require(not script.request.gpus, "This job needs no GPU. Remove `ngpus`.")
    require(
        script.request.time_seconds == 10 * units.MINUTE,
        "Ask for ten minutes, with `-l walltime=`. Its three numbers are hours:minutes:seconds.",
    )
    require_staging(text, "pbs")


EXERCISES = (
    Exercise(
        id="10.1",
        name="best_place",
        kind="literal",
        points=1,
        check=check_places,
        hint="Ask three things of each: how large is it, how soon do you need it, and could you "
        "make it again?",
    ),
    Exercise(
        id="10.2",
        name="seconds_saved",
        kind="function",
        points=2,
        check=check_saving,
        hint="One read takes the size divided by the speed. Without staging there are `passes` "
        "slow reads. With it there is one slow read, and then `passes` fast ones.",
    ),
    Exercise(
        id="10.3",
        name="rescue_command",
        kind="script",
        points=1,
        check=check_rescue,
        hint="Look at the command that rescued our own results. The log gives you the node and "
        "the folder.",
    ),
    Exercise(
        id="10.4",
        name="careful_script",
        kind="script",
        points=3,
        check=check_mended,
        hint="In which folder does the program run? Has bash seen the trap by then? And what does "
        "the trap delete when the last line fails?",
        starter=CARELESS_SCRIPT,
    ),
    Exercise(
        id="10.5",
        name="pbs_script",
        kind="script",
        points=3,
        check=check_pbs,
        hint="Two `#PBS -l` lines are enough. Then follow `keep.sh`, with `$SCRATCHDIR` as the "
        'folder and `clean_scratch` in place of `rm`. Begin with `cd "$PBS_O_WORKDIR"`.',
    ),
    Exercise(
        id="10.6",
        name="friends_plan",
        kind="prose",
        points=2,
        hint="What happens to an interactive job when the connection drops? What happens to old "
        "files in scratch?",
    ),
    Exercise(
        id="10.7",
        name="lab_script",
        kind="lab",
        points=5,
        check=check_staging_lab,
        hint="Start from `keep.sh`, or on PBS from your answer to 10.5. PBS writes `mem=200mb`.",
    ),
)
