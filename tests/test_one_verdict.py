"""A function or literal gets the right verdict on every seed. The sweep tries more of them."""

import os
from random import Random

import pytest

from labkit.exercises.verdict import judge
from tests.course import EXERCISES
from tests.grading import grade_notebooks
from tests.one_verdict.answers import ANSWERS, RIGHT_CHOICES, WRONG_CHOICES
from tests.one_verdict.mpi_answers import BODIES, RIGHT
from tests.one_verdict.real_ranks import source_of
from tests.one_verdict.sweep import MODELS, answer_in, labelled, mutants_of, outcomes, set_up_for
from tests.sampling import sample
from tests.solutions import MARKER
from tests.submissions import answered

SEEDS = sample(range(4), 1)


def test_every_function_exercise_has_labelled_answers():
    functions = {exercise.id for exercise in EXERCISES.values() if exercise.kind == "function"}
    assert functions == {*ANSWERS, "06.1"}


@pytest.mark.parametrize("exercise_id", ANSWERS)
def test_each_labelled_answer_gets_its_verdict(exercise_id):
    for source, is_right in labelled(exercise_id):
        assert outcomes(exercise_id, source, SEEDS) == {"passed" if is_right else "wrong"}, source


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exercise_id", ANSWERS)
def test_a_mutant_gets_the_same_verdict_on_every_seed(exercise_id):
    for source in mutants_of(exercise_id, 12):
        assert len(outcomes(exercise_id, source, range(6))) == 1, source


@pytest.mark.parametrize("exercise_id", sorted(ANSWERS.keys() - {"01.1", "03.4", "05.3", "07.4"}))
def test_a_table_of_the_inputs_seen_so_far_does_not_pass(exercise_id):
    """Most inputs are fixed, and a student sees them all. So each check must also draw new ones."""
    exercise, table = EXERCISES[exercise_id], {}
    model = answer_in(exercise_id, MODELS[exercise_id])
    assert judge(exercise, lambda *given: table.setdefault(repr(given), model(*given)), Random(0))
    assert not all(judge(exercise, lambda *given: table[repr(given)], Random(n)) for n in (1, 2, 3))


@pytest.mark.parametrize(("exercise_id", "model", "written"), RIGHT_CHOICES + WRONG_CHOICES)
def test_a_choice_may_differ_in_spacing_and_case_unless_it_is_a_flag(exercise_id, model, written):
    choices = answer_in(exercise_id, MODELS[exercise_id])
    assert model in choices.values()
    answer = {key: written if choices[key] == model else choices[key] for key in reversed(choices)}
    is_right = (exercise_id, model, written) in RIGHT_CHOICES
    assert bool(judge(EXERCISES[exercise_id], answer, Random(0))) == is_right


@pytest.mark.parametrize("threads", ["1", None])
def test_the_computers_own_variables_change_no_verdict(threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    if not threads:
        monkeypatch.delenv("OMP_NUM_THREADS")
    before = dict(os.environ), os.cpu_count
    fallback = MODELS["04.1"].replace(", 1)", ", os.getenv('OMP_NUM_THREADS', 4))")
    assert outcomes("04.1", fallback, [0]) == {"wrong"}
    assert (dict(os.environ), os.cpu_count) == before


@pytest.mark.slow
def test_the_grader_gives_the_same_verdicts(tmp_path):
    """Only the exercises with a harness run any code of the check's in the sandbox."""
    every = os.environ.get("LABKIT_TEST_GRADER")
    cases = [("06.1", source_of(body), body in RIGHT) for body in BODIES[:: 1 if every else 20]]
    for exercise_id in ANSWERS if every else [id for id in ANSWERS if EXERCISES[id].harness]:
        head = set_up_for(exercise_id)
        chosen = list(labelled(exercise_id))[:: 1 if every else 4]
        cases += [
            (exercise_id, f"{head}\n{MARKER.sub('', source)}", right) for source, right in chosen
        ]
    notebooks = {
        f"s{number}": answered(exercise_id[:2], changed={exercise_id: source})
        for number, (exercise_id, source, _) in enumerate(cases)
    }
    graded = grade_notebooks(tmp_path, notebooks)
    misjudged = [
        source
        for student, (exercise_id, source, is_right) in zip(notebooks, cases, strict=True)
        if (exercise_id in graded.lost(student)) == is_right
    ]
    assert misjudged == [], f"of {len(cases)}"
