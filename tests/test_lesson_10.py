"""Lesson 10's check only reads a staging script. Here real bash runs it, and must agree."""

import os
import subprocess
from pathlib import Path

import pytest

import labkit
from staging_simulation import RESULT, WORK, StagingSimulation
from tests import course
from tests.expected.lesson_10 import ALSO_RIGHT, MISTAKES
from tests.recordings import PBS
from tests.sampling import sample
from tests.solutions import model_answers

EDITS = [("10.4", "", ""), ("10.5", "", "")] + [
    edit[:3]
    for edit in (*ALSO_RIGHT, *MISTAKES)
    if edit[0] in ("10.4", "10.5") and "still expects" not in edit[-1]
]
PROGRAM = {
    "none": "[ -e count_darts.py ] && [ -e darts.txt ] && touch hits.txt",
    "program fails": "exit 1",
    "cancel": "kill -TERM 0",
}


def edited(exercise_id, old, new):
    names = {}
    exec(model_answers()[exercise_id].replace(old, new, 1), names)
    return names["pbs_script" if exercise_id == "10.5" else "careful_script"].lstrip()


def with_bash(script, on_pbs, accident, root):
    """Whether the result arrives, whether scratch has files, and whether the script fails."""
    home, work, scratch, tools = (root / name for name in ("home", "home/w", "scratch", "bin"))
    for folder in (home, work, scratch, tools):
        folder.mkdir(parents=True)
    for name in ("count_darts.py", "darts.txt"):
        (work / name).touch()
    # Unless the copy is to the scratch, it is the copy back.
    refuse = f'for last; do :; done; case $(realpath "$last") in {home}*) exit 1; esac; '
    refuse = refuse if accident == "copy back fails" else ""
    stand_ins = {
        "python3": PROGRAM.get(accident, PROGRAM["none"]),
        "clean_scratch": f"rm -rf {scratch}/*",
        **{name: f'{refuse}exec /bin/{name} "$@"' for name in ("cp", "mv")},
    }
    for name, body in stand_ins.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    names = ("SCRATCHDIR", "PBS_O_WORKDIR") if on_pbs else ("SCRATCH", "SLURM_SUBMIT_DIR")
    variables = dict(zip(names, (scratch, work), strict=True))
    status = subprocess.call(
        ["bash", "-c", script],
        cwd=home if on_pbs else work,
        env={"PATH": f"{tools}:{os.defpath}", "HOME": home, **variables},
        start_new_session=True,
    )
    return (work / RESULT).exists(), any(scratch.iterdir()), bool(status)


@pytest.mark.parametrize("edit", sample(EDITS, 8))
def test_the_simulation_agrees_with_bash(edit, tmp_path):
    script, on_pbs = edited(*edit), edit[0] == "10.5"
    for number, accident in enumerate([*PROGRAM, "copy back fails"]):
        run = StagingSimulation(script, "pbs" if on_pbs else "slurm", accident)
        on_paper = f"{WORK}/{RESULT}" in run.files, bool(run.left_in_scratch), bool(run.status)
        assert on_paper == with_bash(script, on_pbs, accident, tmp_path / str(number)), accident


@pytest.mark.slow
def test_on_a_pbs_site_the_lesson_submits_the_students_script(
    server,
    folder,
    tmp_path,
    monkeypatch,
):
    """PBS's replies are recordings, and its stand-in runs each script with plain bash."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("SCRATCHDIR", str(tmp_path / "scratch"))
    server.play({"qsub": PBS["qsub_good"] | {"log": "any.log"}})
    server.knows("qstat_x_finished_0")
    lesson = course.LESSONS[10]
    notebook = course.run_lesson(lesson, tmp_path / lesson.name, folder, answered=True, quick=True)
    assert course.faults(lesson, notebook) == []
    assert [line for line in server.asked if line.endswith(".sh")][-1] == (
        f"qsub -q {labkit.connect().partition('cpu')} my_pbs.sh"
    )
    assert "Counted 78" in Path("any.log").read_text()
    assert not any((tmp_path / "scratch").iterdir())
