"""A function or literal gets the right verdict on every seed. The sweep tries more of them."""

import os
from random import Random

import pytest

from labkit.exercises.verdict import judge
from tests.course import EXERCISES
from tests.one_verdict.answers import ANSWERS, RIGHT_CHOICES, WRONG_CHOICES
from tests.one_verdict.sweep import MODELS, answer_in, labelled, mutants_of, outcomes
from tests.sampling import sample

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
