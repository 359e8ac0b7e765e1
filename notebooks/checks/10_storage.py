"""The exercises of lesson 10."""

import posixpath
from random import Random
from typing import Any

from lab_checks import check_staging_lab
from labkit import check_script
from labkit.errors import BadInput
from labkit.exercises import Exercise, Mistake, StudentFunction
from labkit.exercises.shell import WORK, ScriptRun, run_command, run_script
from labkit.exercises.shell.scene import Accident
from labkit.model import units
from labkit.schedulers.pbs import pbs_values
from labkit.schedulers.pbs.qsub_script import parse_script
from script_requirements import (
    read_job,
    require,
    require_arguments,
    require_bash,
    require_clean_end,
    require_started,
)
from value_requirements import match_up

PROGRAM, DATA, RESULT = "count_darts.py", "darts.txt", "hits.txt"
SCRATCH = ("/scratch/", "/tmp/")
ANOTHER_JOBS = "/scratch/darts.k3Qx9a/hits.txt"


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

    def run_with(accident: Accident) -> ScriptRun:
        run = run_script(
            text,
            [PROGRAM],
            inputs=[DATA],
            results=[RESULT],
            files={ANOTHER_JOBS: "another job's result"},
            accident=accident,
            scheduler=scheduler,
        )
        require(
            ANOTHER_JOBS in run.files,
            f"Your script deleted `{ANOTHER_JOBS}`, which another job had left in scratch. Remove "
            "only the folder of this job.",
        )
        return run

    _require_success(run_with("none"))
    require(
        not _left_in_scratch(run_with("cancel")),
        "After a cancel during the program, your script left files in scratch. A `trap` on `EXIT` "
        "and `TERM` must clean up, and bash must reach its line before the work begins.",
    )
    require(
        not _left_in_scratch(run_with("program fails")),
        "After the program had failed, your script left files in scratch. With `set -e` a script "
        "ends at a failure, and a `trap` on `EXIT` then cleans up.",
    )
    _require_results_kept(run_with("work folder is full"))


def _require_success(run: ScriptRun) -> None:
    [start] = require_started(run, f"python3 {PROGRAM}")
    require_arguments(run, start, [])
    require(
        f"{start.folder}/".startswith(SCRATCH),
        f"The program ran in `{start.folder}`. `cd` to scratch before the program starts."
        f"{run.last_errors()}",
    )
    require(
        not start.exit_code, f"The program failed: copy `{DATA}` to scratch.{run.last_errors()}"
    )
    require_clean_end(run)
    require(
        _is_result(run, f"{WORK}/{RESULT}"),
        f"`{RESULT}` did not arrive in the folder from which the job was submitted. Copy it there "
        f"before you clean up.{run.last_errors()}",
    )
    require(
        f"{WORK}/{DATA}" in run.files, f"`{DATA}` is gone from your folder. Copy it, with `cp`."
    )
    require(not _left_in_scratch(run), "All went well, and your script left files in scratch.")


def _require_results_kept(run: ScriptRun) -> None:
    kept = [path for path in run.files if _is_result(run, path)]
    require(
        kept,
        f"After the copy back had failed, your script deleted the only `{RESULT}`. Switch off "
        "every trap that cleans up, as in `trap - EXIT TERM`, and clean only after a good copy.",
    )
    require(
        any(posixpath.dirname(path) in run.output + run.errors for path in kept),
        "After the copy back had failed, the log did not say where the results are. `echo` the "
        "folder.",
    )
    require(
        run.exit_code,
        "After the copy back had failed, your script ended with exit code 0, as if all were well. "
        "Add `exit 1`.",
    )


def _is_result(run: ScriptRun, path: str) -> bool:
    return run.files.get(path) == f"result of {PROGRAM}\n"


def _left_in_scratch(run: ScriptRun) -> list[str]:
    """PBS makes $SCRATCHDIR itself, and removes it if it is empty."""
    paths = {*run.files, *run.folders} - {ANOTHER_JOBS, posixpath.dirname(ANOTHER_JOBS)}
    return [path for path in paths if path.startswith(SCRATCH) and not path.endswith(".pbs")]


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
    job = read_job(text)
    require(job.node_count == 1, "Ask for one node: each has its own scratch.")
    require(
        (job.request.time_seconds or 0) <= units.DAY,
        "The practice cluster refuses a time limit of more than a day. Ten minutes are enough.",
    )
    require_staging(text, "slurm")


def check_rescue(text: str, _: Random) -> None:
    node, folder = "node17", "/scratch/darts.k3Qx9a"
    files = {f"{folder}/{RESULT}": "rescued\n"}
    run = run_command(text, files=files, away_hosts=[node], away_folder=folder)
    if run.files.get(f"{WORK}/{RESULT}") == "rescued\n":
        for step in run.steps:
            require(not step.options.keys() & {"hold", "dependency"}, "That job would not start.")
        return
    require(
        run.steps or not any(words[0] == "sbatch" for words in run.commands),
        f"`sbatch` started no command. `srun` is the simplest way here.{run.last_errors()}",
    )
    require(
        run.steps or any(words[0] in ("srun", "ssh") for words in run.commands),
        "Your command ran on the login node alone, which cannot see that disk. Start with `srun`."
        f"{run.last_errors()}",
    )
    require(
        all(node in step.nodes for step in run.steps),
        "Your command ran on another node, and each has its own disk. Ask for the node in the "
        "log, with `--nodelist`.",
    )
    dot = "the current folder" if run.steps else "the current folder, but after `ssh` your home"
    raise Mistake(
        f"`{RESULT}` did not arrive in your current folder.{run.last_errors()} `cp` needs the "
        f"file's whole path, and then where to: `.` is {dot}."
    )


def check_pbs(text: str, _: Random) -> None:
    try:
        script, findings = parse_script(text), check_script(text, "pbs").of("error", "warning")
    except BadInput as error:
        raise Mistake(str(error)) from None
    for finding in findings:
        is_directive = text.split("\n")[finding.line - 1].lstrip().startswith("#")
        if is_directive and finding.code != "short-time":  # commands and the time are judged below
            raise Mistake(f"Line {finding.line}: {finding.message} {finding.fix}")
    require_bash(text)
    require(not script.request.array, "Leave out `-J`, which would run the script many times.")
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
        "Ask for ten minutes, with `-l walltime=`. Its three numbers are hours:minutes:seconds, "
        "and a bare number is seconds.",
    )
    try:
        require_staging(text, "pbs")
    except Mistake as mistake:
        findings = [each for each in findings if each.code != "short-time"]
        also = "".join(f" Line {each.line}: {each.message} {each.fix}" for each in findings[:1])
        raise Mistake(f"{mistake}{also}") from None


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
