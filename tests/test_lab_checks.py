"""Each lab's check accepts the recorded job of its model answer, and no job that differs."""

import re
from random import Random

import pytest

from labkit.course.loading import labkit_course_file, load_course
from labkit.exercises.verdict import judge
from labkit.model.lab_record import job_name_for
from labkit.model.units import MIB
from tests.course import ALL_EXERCISES
from tests.lab_records import RECORDS, with_jobs, with_text
from tests.solutions.labs import LABS

each_lab = pytest.mark.parametrize("lab", LABS)


def verdict_on(record):
    return judge(ALL_EXERCISES[record.exercise], record, Random(0))


def test_labs_are_a_quarter_of_each_lesson_from_02_on_and_no_released_notebook_has_one():
    _, *lessons = load_course(labkit_course_file()).lessons.values()
    for lesson in lessons:
        labs = [exercise for exercise in lesson.exercises if exercise.kind == "lab"]
        points = sum(lab.points for lab in labs)
        assert 4 * points >= lesson.points
        assert lesson.number > "11" or lesson.as_in_version(1).points == lesson.points - points
        assert all(lab.id in LABS and lab.id in RECORDS for lab in labs)


@each_lab
def test_the_model_answers_job_passes(lab):
    assert verdict_on(RECORDS[lab]).outcome == "passed"


@each_lab
def test_a_friends_result_fails_even_under_ones_own_job_name(lab):
    mine = with_jobs(RECORDS[lab], name=job_name_for(lab, "ada"))
    verdict = verdict_on(mine.model_copy(update={"student": "ada"}))
    assert (verdict.outcome, "not what your seed gives" in verdict.message) == ("wrong", True)


@each_lab
@pytest.mark.parametrize(
    ("fields", "outcome", "words"),
    [
        ({"cpus": 8}, "wrong", "8 CPUs"),
        ({"nodes": 3}, "wrong", "3 nodes"),
        ({"memory_bytes": 4000 * MIB}, "wrong", "MiB"),
        ({"time_limit_seconds": 3600}, "wrong", "01:00:00"),
        ({"time_limit_seconds": 0}, "wrong", "time limit: none"),
        ({"state": "FAILED"}, "wrong", "ended as FAILED"),
        ({"state": "RUNNING"}, "not yet", "is RUNNING"),
        ({"name": "pi"}, "wrong", "is called 'pi'"),
    ],
)
def test_a_job_of_another_shape_or_state_earns_nothing(lab, fields, outcome, words):
    verdict = verdict_on(with_jobs(RECORDS[lab], **fields))
    assert (verdict.outcome, words in verdict.message) == (outcome, True), verdict.message


@each_lab
def test_a_job_with_no_result_of_its_own_earns_nothing(lab):
    record = RECORDS[lab]
    later = [job.model_copy(update={"id": f"9{job.id}"}) for job in record.jobs]
    for change in (
        {"results": {}},
        {"results": dict.fromkeys(record.results, "")},
        {"jobs": later},
    ):
        assert verdict_on(record.model_copy(update=change)).outcome == "wrong", change


@each_lab
def test_a_shorter_time_limit_and_more_output_do_no_harm(lab):
    record = with_jobs(RECORDS[lab], time_limit_seconds=60)
    noisy = {name: f"Starting\n{text}\nreal 0m1.2s\n" for name, text in record.results.items()}
    assert verdict_on(record.model_copy(update={"results": noisy})).outcome == "passed"


@pytest.mark.parametrize(
    ("lab", "old", "new", "words"),
    [
        ("02.5", "in 200,000 samples", "in 2,000 samples", "drew 2,000 samples"),
        ("05.6", "GPU number 0", "no GPU", "saw none"),
        ("07.7", "was 176 MiB", "was 140 MiB", "less than the table"),
        ("07.7", "was 176 MiB", "was 300 MiB", "not its own"),
        ("09.7", "in lab-env", "in my-env", "'my-env'"),
        ("10.7", "in /scratch", "in the work folder\n", "ran in the work folder"),
        ("11.6", ", port ", ", port 29500. ", "everybody's"),
        ("11.6", "node rank 1, local rank 2", "node rank 0, local rank 3", "three ranks on each"),
    ],
)
def test_a_usual_mistake_is_named(lab, old, new, words):
    verdict = verdict_on(with_text(RECORDS[lab], old, new))
    assert (verdict.outcome, words in verdict.message) == ("wrong", True), verdict.message


def test_a_gpu_that_accounting_does_not_show():
    record = with_jobs(RECORDS["05.6"], gpus=0)
    assert verdict_on(record).outcome == "wrong"  # the practice cluster does record them
    assert verdict_on(record.model_copy(update={"simulated_gpus": False})).outcome == "not checked"


def timed(lab, seconds, job_seconds):
    """A scaling table with these times, from a job in which each step took `job_seconds` too."""
    record, times = RECORDS[lab], iter(seconds)
    [log] = record.results.values()
    table = re.sub(r"seconds: \S+", lambda _: f"seconds: {next(times):.3f}", log)
    steps = tuple(step.model_copy(update={"seconds": job_seconds}) for step in record.job.steps)
    return with_jobs(with_text(record, log, table), seconds=job_seconds, steps=steps)


@pytest.mark.parametrize("lab", ["04.7", "06.6"])
@pytest.mark.parametrize(
    ("seconds", "job_seconds", "outcome"),
    [
        ([8, 4, 2.7, 2], 17, "passed"),
        ([10, 30, 50, 90], 200, "passed"),  # more workers are slower
        ([0.2, 0.1, 0.1, 0.1], 0, "passed"),
        ([8, 4, 2.7, 2], 9, "wrong"),
        ([1, 1, 1, 0], 9, "wrong"),
    ],
)
def test_a_table_is_marked_for_fitting_its_job_and_not_for_speed(
    lab, seconds, job_seconds, outcome
):
    assert verdict_on(timed(lab, seconds, job_seconds)).outcome == outcome


def test_a_table_with_missing_rows_earns_a_share():
    record = RECORDS["04.7"]
    shares = []
    for row in ("workers: 3", "workers: 4", "workers: 2"):
        record = with_text(record, row, "")
        shares.append((verdict_on(record).outcome, verdict_on(record).share))
    assert shares == [("partly", 0.75), ("partly", 0.5), ("wrong", 0)]


def test_each_row_of_ranks_needs_a_step_that_lasted_long_enough():
    record = timed("06.6", [8, 4, 3, 2], 20)
    *others, last = record.job.steps
    for change, words in (({"tasks": 1}, "steps of [1, 1, 2, 3]"), ({"seconds": 0}, "its step")):
        changed = with_jobs(record, steps=(*others, last.model_copy(update=change)))
        assert words in verdict_on(changed).message


@pytest.mark.parametrize("answer", [None, 7, "a script", RECORDS["02.5"]])
def test_only_this_labs_record_is_an_answer(answer):
    assert judge(ALL_EXERCISES["03.6"], answer, Random(0)).outcome == "wrong"
