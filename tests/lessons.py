"""What the tests that run a lesson share. They are in four files, to run side by side."""

import os
import re

import numpy
import pytest

import labkit
from labkit.course.answers.cells import read_notebook
from labkit.course.answers.search import Answer
from labkit.grading.intake.identifying import student_of
from labkit.grading.run.labs import judge_labs
from labkit.model.records import JOB_MIME_TYPE
from labkit.runs.provenance import MADE_WITH_MIME_TYPE
from tests import course, expected
from tests.course import printed, skipped
from tests.waiting import eventually

# The hits in ten million samples, with the model answers' name and with none.
HITS = {True: "7,854,883", False: "7,855,293"}


def _as_a_case(lesson):
    """A lesson adapts if it types ssh or ps, or can skip a part for lack of some other tool."""
    text = lesson.read_text(encoding="utf-8")
    adapts = re.search("Skipped: (?!no real GPU)|ssh-keygen| ps -", text)
    return pytest.param(lesson, id=lesson.stem, marks=[pytest.mark.adapts] if adapts else [])


each_lesson = pytest.mark.parametrize("lesson", [_as_a_case(each) for each in course.LESSONS])


def source_files(notebook):
    cells = (cell.source.partition("\n") for cell in notebook.cells)
    return {
        head.split()[1]: body + "\n" for head, _, body in cells if head.startswith("%%writefile")
    }


def run(lesson, cluster, folder, answered, twice=False):
    if cluster.site.host:  # a lesson must not live on the files of an earlier one
        cluster.shell("rm -rf ./*")
    result = folder.parent / lesson.name
    notebook = course.run_lesson(
        lesson, result, folder, answered, twice, quick=True, site=cluster.site.name
    )
    text, wanted = printed(notebook), expected.LESSONS[lesson.name[:2]]
    assert not (os.environ.get("CI") and skipped(notebook)), "CI must have every tool"
    more = [] if skipped(notebook) else getattr(wanted, "WHEN_NOTHING_IS_MISSING", [])
    more = [*more, *getattr(wanted, "WHEN_ANSWERED", [])] if answered else more
    instead = getattr(wanted, "ON_THE_STRICT_SITE", {}) if cluster.site.name == "strict" else {}
    for promise in (*wanted.PROMISES, *more):
        for usual, there in instead.items():
            promise = promise.replace(usual, there)
        promise = promise.replace("{hits}", HITS[answered])
        assert re.search(promise, text), f"{result} does not show {promise}"
    assert "Warning" not in text
    eventually(lambda: not cluster.ask("squeue --me --noheader").strip())  # no job is left behind
    if lesson.name[:2] in ("03", "04", "05", "06"):
        last_code = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
        assert "ladder.load" in last_code.source and course.shown(last_code, "image/png")
    return notebook


def run_with_the_model_answers(lesson, cluster, folder, home, twice=False):
    notebook = run(lesson, cluster, folder, answered=True, twice=twice)
    assert course.faults(lesson, notebook) == []
    saved = read_notebook((folder.parent / lesson.name).read_bytes())
    answers = [Answer(course.ALL_EXERCISES[each]) for each in course.exercises_of(lesson)]
    assert all(lab.earned == 1 for lab in judge_labs(answers, saved, student_of(saved)).values())
    assert not (home / ".ssh").exists()
    if course.exercises_of(lesson):
        if not skipped(notebook):  # lesson 11 with no PyTorch has no figure and no job's card
            # Lesson 14's jobs are all typed, so none has a card.
            for kind in ["image/png", *[JOB_MIME_TYPE] * (lesson.name[:2] != "14")]:
                assert any(course.shown(cell, kind) for cell in notebook.cells), kind
        [made] = [each for c in notebook.cells for each in course.shown(c, MADE_WITH_MIME_TYPE)]
        assert (made["site"], made["seed"]) == (cluster.site.name, labkit.seed_for(course.STUDENT))
        assert made["on_the_site"]["numpy"] == made["here"]["numpy"] == numpy.__version__
        assert made["scheduler"].startswith("slurm")
