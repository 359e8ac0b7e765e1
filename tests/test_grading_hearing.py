"""The second hearing: who gets one, what it leaves out, and when it asks for a look."""

from dataclasses import replace

import pytest

from labkit.course.answers.cells import read_notebook
from labkit.course.answers.search import find_answers
from labkit.course.loading import labkit_course_file, load_course
from labkit.exercises.exercise import CannotJudge, Mistake
from labkit.exercises.verdict import VERDICT_MIME_TYPE
from labkit.grading.run import hearing, judging
from tests.answer_styles import Style, notebook_with
from tests.grading import grade_notebooks
from tests.submissions import as_bytes

pytestmark = [pytest.mark.slow, pytest.mark.needs("bubblewrap")]

COURSE = load_course(labkit_course_file())
ANSWER = "# exercise 03.2\ndef samples_needed(error):\n    return math.ceil((K / error) ** 2)"
SET_BY_A_CALL = "def set_up():\n    global K\n    K = 1.64\nset_up()"


@pytest.fixture(scope="module")
def judge():
    ready = judging.ready_judge(COURSE, [], sandboxed=True)
    return replace(ready, sandbox=replace(ready.sandbox, seconds=2))


def notebook(*cells, end=(), exercise_id="03.2"):
    return notebook_with({exercise_id: Style("", list(cells), list(end))})[0]


def result_of(judge, handed_in, exercise_id="03.2", check=None):
    answers = find_answers(read_notebook(as_bytes(handed_in)), COURSE.lessons["03"])
    [answer] = [each for each in answers if each.exercise.id == exercise_id]
    if check:
        answer = replace(answer, exercise=replace(answer.exercise, check=check))
    return judge.results_of([answer])[exercise_id]


@pytest.mark.parametrize(
    "obstacle",
    [
        "while True:\n    pass",
        "import time\ntime.sleep(999)",
        "input('Ready? ')",
        "import os\nos._exit(1)",
        "bytearray(3 * 2**30)",
        "cluster.submit(Job('hostname')).wait()",
        "%%site\nsbatch --wait by_hand.sh",
    ],
)
def test_a_cell_that_cannot_run_here_is_passed_over(judge, obstacle):
    result = result_of(judge, notebook(obstacle, SET_BY_A_CALL, ANSWER))
    assert (result.outcome, result.doubt) == ("passed", "")


def test_an_answer_that_needs_a_job_gets_a_look(judge):
    from_a_job = "K = float(cluster.shell('srun echo 1.64').stdout)"
    result = result_of(judge, notebook(from_a_job, ANSWER))
    assert result.outcome == "wrong"
    assert result.doubt


@pytest.mark.parametrize(
    "cells",
    [
        ["K = 1.64", ANSWER.replace("return", "np.ones(2**29)\n    return")],
        ["K = 1.64", ANSWER.replace("return", "bytearray(2**32)\n    return")],
        ["def set_up():\n    global K\n    K = 1.64 * np.ones(2**29)[0]\nset_up()", ANSWER],
    ],
)
def test_an_answer_that_met_the_memory_limit_gets_a_look(judge, cells):
    result = result_of(judge, notebook(*cells))
    assert result.outcome == "wrong"
    assert "An answer may use 2G" in result.doubt


@pytest.mark.parametrize("spoiler", ["K = 1.96", "K = float('nan')", "globals().update(K=2)"])
def test_a_right_cell_that_fails_at_its_check_earns_nothing_but_a_look(judge, spoiler):
    result = result_of(judge, notebook("K = 1.64", ANSWER, spoiler))
    assert (result.outcome, result.doubt) == ("wrong", judging.SPOILT)


def test_a_helper_mended_below_the_check_counts_if_the_check_was_run_again(judge):
    handed_in = notebook("K = 1.96", ANSWER, end=["K = 1.64"])
    result = result_of(judge, handed_in)
    assert (result.outcome, result.doubt) == ("wrong", judging.MENDED_BELOW)
    verdict = {VERDICT_MIME_TYPE: {"exercise": "03.2", "outcome": "passed"}}
    handed_in["cells"][-1]["outputs"] = [{"data": verdict}]
    result = result_of(judge, handed_in)
    assert (result.outcome, result.doubt) == ("passed", "")


def test_guessing_in_a_loop_gets_a_look(judge):
    loop = "for K in (1.96, 1.64, 1):\n    check_answer('03.2', samples_needed)"
    assert result_of(judge, notebook(ANSWER, loop)).doubt == judging.SEVERAL_CHECKED


@pytest.mark.parametrize(("value", "outcome"), [(1.64, "passed"), (1.96, "wrong")])
def test_a_plain_answer_that_was_only_tried_out_needs_no_hearing(
    judge, monkeypatch, value, outcome
):
    monkeypatch.delattr(hearing, "started")
    trials = ["samples_needed(0.01)", "n = samples_needed(0.1)\nprint(n)", "%timeit abs(K)", "!ls"]
    assert result_of(judge, notebook(f"K = {value}", ANSWER, *trials)).outcome == outcome


@pytest.mark.parametrize(
    ("below", "texts"), [("!ls", ["first\n"]), ("%run -i mend", ["first\n", "second\n"])]
)
def test_each_text_of_a_script_is_checked_once(judge, below, texts):
    checked = []

    def check(script, _):
        checked.append(script)
        raise Mistake("No.")

    answer = "# exercise 03.3\nmended_script = 'FIRST'.lower()"
    cells = ["%%writefile mend.py\nmended_script = 'second'", answer, below]
    result_of(judge, notebook(*cells, exercise_id="03.3"), "03.3", check)
    assert checked == texts


def test_a_hearing_passes_on_partial_credit_and_an_undecided_check(judge):
    def undecided(function, _):
        function(0.1)
        raise CannotJudge("No way to tell.")

    handed_in = notebook(SET_BY_A_CALL, ANSWER)
    result = result_of(judge, handed_in, check=lambda function, _: function(1) / 4)
    assert (result.outcome, result.earned) == ("partly", 0.75)
    result = result_of(judge, handed_in, check=undecided)
    assert (result.outcome, result.doubt) == ("not checked", "No way to tell.")


def test_a_change_in_another_cell_is_not_hidden_by_the_cache(tmp_path):
    for value, is_lost in (("1.96", True), ("1.64", False)):
        handed_in = notebook(SET_BY_A_CALL.replace("1.64", value), ANSWER)
        assert ("03.2" in grade_notebooks(tmp_path, {"a": handed_in}).lost("a")) == is_lost
