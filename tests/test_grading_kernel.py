"""The grader is held against a real Jupyter kernel, on answers whose outputs have been cleared."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from labkit.exercises.verdict import VERDICT_MIME_TYPE
from tests.answer_styles import EXERCISES, notebook_with, random_styles, recorded_styles
from tests.grading import grade_notebooks

STYLES = int(os.environ.get("LABKIT_TEST_STYLES", "25"))

pytestmark = [pytest.mark.slow, pytest.mark.needs("bubblewrap")]


def passed_in_a_kernel(cells, folder):
    """Run the cells one by one, going on after errors. Return the ids whose checks passed."""
    passed = set()

    def read(message):
        verdict = message["content"].get("data", {}).get(VERDICT_MIME_TYPE, {})
        if verdict.get("outcome") == "passed":
            passed.add(verdict["exercise"])

    folder.mkdir()
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # as under `make lab`
    variables = os.environ | {"PATH": path, "IPYTHONDIR": str(folder / ".ipython")}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    manager, client = start_new_kernel(cwd=str(folder), env=variables, **quiet)
    try:
        for cell in cells:
            client.execute_interactive(cell, output_hook=read, stop_on_error=False, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    return passed


def verdicts_on(styled, folder):
    """Return whether each style passes in a kernel and earns its points, and which get a look."""
    made = {student: notebook_with(styles) for student, styles in styled.items()}
    graded = grade_notebooks(folder, {student: each[0] for student, each in made.items()})
    in_kernel, in_grader, looks = {}, {}, set()
    for student, (_, cells) in made.items():
        passed = passed_in_a_kernel(cells, folder / student)
        for key, style in styled[student].items():
            in_kernel[student, style.name] = key in passed
            in_grader[student, style.name] = key not in graded.lost(student)
            if f"{key}:" in graded.row(student)["status"]:
                looks.add((student, style.name))
    return in_kernel, in_grader, looks


@pytest.mark.timeout(max(600, 5 * STYLES))
def test_an_answer_earns_its_points_exactly_if_it_passes_in_a_kernel(tmp_path):
    styled = {f"seed-{n}": random_styles(n) for n in range(STYLES // len(EXERCISES))}
    in_kernel, in_grader, looks = verdicts_on(styled, tmp_path)
    right, differing = sum(in_kernel.values()), dict(in_kernel.items() - in_grader.items())
    print(f"{len(in_kernel)} styles: {right} right, {len(differing)} disagreements")
    # After a cell that it could not run, the grader gives the benefit of the doubt, with a look.
    assert not {each: passed for each, passed in differing.items() if passed or each not in looks}
    assert len(differing) <= 0.02 * len(in_kernel), differing
    assert 0.25 < right / len(in_kernel) < 0.85


def test_answers_that_were_once_misjudged(tmp_path):
    cases = list(recorded_styles())
    styled = {style.name: {key: style} for key, style, _ in cases}
    in_kernel, in_grader, _ = verdicts_on(styled, tmp_path)
    assert in_grader == in_kernel
    assert list(in_grader.values()) == [right for *_, right in cases]
