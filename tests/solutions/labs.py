"""The model answers of the labs: for each, the script, and the commands that submit it."""

import re

from tests.solutions import LAB_ANSWERS

LABS = {
    key: (text.split('"""')[1].strip("\n"), "\n".join(re.findall(r"(?m)^# submit: (.*)", text)))
    for key, text in LAB_ANSWERS.items()
}

LAB_10_FOR_PBS = (
    """#!/bin/bash
#PBS -l select=1:ncpus=1:mem=200mb:scratch_local=100mb
#PBS -l walltime=00:05:00
set -e
trap clean_scratch EXIT TERM
cp "$PBS_O_WORKDIR/my_darts.py" "$PBS_O_WORKDIR/seed.txt" "$SCRATCHDIR"
cd "$SCRATCHDIR"
python3 my_darts.py
trap - EXIT TERM
cp my_hits.txt "$PBS_O_WORKDIR"
clean_scratch""",
    "qsub -N {{lab.name}} -q {{cpu}} lab10.sh",
)


def lab_cells(exercise_id, script, commands):
    """The two cells that a student fills in, by their ids."""
    suffix = exercise_id.replace(".", "-")
    return {
        f"exercise-{suffix}": f'# exercise {exercise_id}\nlab_script = r"""\n{script}\n"""',
        f"lab-{suffix}-submit": f"%%site --may-fail\n{commands}",
    }
