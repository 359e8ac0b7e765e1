"""The program exercises and labs of lessons 12 to 14 accept right answers, and name mistakes."""

from random import Random

import pytest

from labkit.exercises.verdict import judge
from tests.course import ALL_EXERCISES, ANSWERS
from tests.lab_records import RECORDS, with_jobs, with_text

UPWARDS = "comm.Sendrecv(strip[1], dest=above, recvbuf=strip[-1], source=below)"
SHARE = "temperatures[comm.rank :: comm.size]"
SENDS = "comm.Isend(strip[1], dest=above, tag=UP),"


def verdict_on(exercise_id, old, new, folder):
    exercise = ALL_EXERCISES[exercise_id]
    assert old in ANSWERS[exercise_id]
    (folder / exercise.name).write_text(ANSWERS[exercise_id].replace(old, new))
    return judge(exercise, folder / exercise.name, Random(0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("exercise_id", "old", "new"),
    [
        ("13.2", UPWARDS, "print(1); strip[-1] = comm.sendrecv(strip[1], above, source=below)"),
        ("13.3", "Isend", "Issend"),
        ("14.1", SHARE, "np.array_split(temperatures, comm.size)[comm.rank]"),
    ],
)
def test_another_right_program_passes(exercise_id, old, new, folder):
    verdict = verdict_on(exercise_id, old, new, folder)
    assert verdict.outcome == "passed", verdict.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("exercise_id", "old", "new", "share", "words"),
    [
        (
            "13.2",
            UPWARDS,
            "comm.Send(strip[1], above); comm.Recv(strip[-1], below)",
            0,
            "long ones",
        ),
        ("13.2", UPWARDS, "pass", 0, "rank 0's lower halo was not filled"),
        ("13.2", "strip[-2], dest", "strip[-1], dest", 0, "It needs rank 2's last own row"),
        ("13.2", "recvbuf=strip[0]", "recvbuf=strip[1]", 0, "own rows changed"),
        ("13.2", "(comm.rank + 1) % comm.size", "comm.rank + 1", 0, "Invalid rank"),
        ("13.3", "1, 2", "0, 0", 0, "On 2 ranks"),
        ("13.3", SENDS, "*[comm.Isend(strip[1], dest=above, tag=UP)][1:],", 0, "every request"),
        ("13.3", "tag=DOWN),\n        comm.Irecv", "tag=DOWN).Wait(),\n comm.Irecv", 0, "not wait"),
        ("14.1", "comm.rank == 0", "everyone := everyone or [[]]", 0, "Only rank 0"),
        ("14.1", "in sorted(", "in list(", 0, "another order"),
        ("14.1", SHARE, "[] if comm.rank else temperatures", 0.25, "not shared"),
        ("14.1", SHARE, f"{SHARE}[: count // comm.size]", 0.5, "do not divide"),
    ],
)
def test_a_usual_mistake_in_a_program_is_named(exercise_id, old, new, share, words, folder):
    verdict = verdict_on(exercise_id, old, new, folder)
    assert (verdict.share, words in verdict.message) == (share, True), verdict.message


@pytest.mark.parametrize(
    ("lab", "old", "new", "words"),
    [
        ("12.5", "of 400 sweeps", "of 100 sweeps", "asks for 400"),
        ("12.5", "(sweep)", "(other)", "under `cProfile`"),
        ("12.5", "Ordered by", "\n" * 40, "over 40 lines"),
        ("13.6", "33+33+34", "83+83+84", "a size of 100"),
        ("14.2", "\n1.600 ", "\n", "same table of 12"),
    ],
)
def test_a_labs_log(lab, old, new, words):
    verdict = judge(ALL_EXERCISES[lab], with_text(RECORDS[lab], old, new), Random(0))
    assert (verdict.outcome, words in verdict.message) == ("wrong", True), verdict.message


def test_a_profile_in_which_the_hot_spot_is_still_there():
    [log] = RECORDS["12.5"].results.values()
    slow = f"{log}      400    6.900    0.017    6.900    0.017 spins_slow.py:8(energy)\n"
    verdict = judge(ALL_EXERCISES["12.5"], with_text(RECORDS["12.5"], log, slow), Random(0))
    assert "still takes far longer" in verdict.message


@pytest.mark.parametrize(
    ("lab", "change", "words"),
    [("13.6", {"nodes": 1}, "3 on 1; 3 on 1"), ("14.2", {"tasks": 1}, "[1, 1, 2, 3]")],
)
def test_a_labs_steps(lab, change, words):
    *others, last = RECORDS[lab].job.steps
    changed = with_jobs(RECORDS[lab], steps=(*others, last.model_copy(update=change)))
    assert words in judge(ALL_EXERCISES[lab], changed, Random(0)).message


def test_a_study_whose_log_has_labels_or_is_too_long_for_its_record():
    [log] = RECORDS["14.2"].results.values()
    labelled = "".join(f"0: {line}\n" for line in log.splitlines())
    for text in (labelled, log.replace("real", "x" * 3000)[-8000:]):
        assert judge(ALL_EXERCISES["14.2"], with_text(RECORDS["14.2"], log, text), Random(0))
