"""Each check accepts right answers, and names the mistake in the usual wrong ones."""

import functools
import math
from random import Random
from unittest.mock import ANY

import nbformat
import numpy as np
import pytest

import labkit
from labkit.errors import BadInput
from labkit.exercises.verdict import judge
from tests.course import EXERCISES, LESSONS
from tests.expected import ALSO_RIGHT, MISTAKES
from tests.sampling import sample
from tests.solutions import model_answers
from tests.tools import need_tools_for

ANSWERS = model_answers()


@functools.cache
def imports_of(number):
    """An answer may use what its lesson's `imports` cell defines, and nothing else."""
    cells = nbformat.read(next(f for f in LESSONS if f.name[:2] == number), as_version=4).cells
    names = {}
    exec(next(cell.source for cell in cells if "imports" in cell.metadata.get("tags", [])), names)
    return names


def verdicts(exercise_id, old="", new="", seeds=range(8)):
    """The verdicts on a model answer with one edit, for several sets of inputs."""
    exercise = EXERCISES[exercise_id]
    assert old in ANSWERS[exercise_id]
    if exercise.kind == "script":  # its check draws no inputs, and takes longer
        need_tools_for(exercise_id)
        seeds = [0]
    names = dict(imports_of(exercise_id[:2]))
    for needed in exercise.needs:
        exec(ANSWERS[needed], names)
    exec(ANSWERS[exercise_id].replace(old, new, 1), names)
    return [judge(exercise, names[exercise.name], Random(seed)) for seed in seeds]


def fewer_scripts(edits):
    """Running a script takes a tenth of a second, so `make quick` tries only some."""
    scripts = [edit for edit in edits if EXERCISES[edit[0]].kind == "script"]
    return [edit for edit in edits if edit not in scripts] + sample(scripts, 18)


def test_every_exercise_has_a_model_answer_and_a_usual_mistake():
    assert ANSWERS.keys() == EXERCISES.keys()
    automatic = {exercise.id for exercise in EXERCISES.values() if exercise.kind != "prose"}
    assert {mistake[0] for mistake in MISTAKES} == {other[0] for other in ALSO_RIGHT} == automatic


def test_released_ids_stay():
    released = {1: 5, 2: 4, 3: 5, 4: 6, 5: 5, 6: 5, 7: 6, 8: 6, 9: 6, 10: 6, 11: 5}
    ids = {f"{lesson:02}.{n}" for lesson, last in released.items() for n in range(1, last + 1)}
    assert ids <= EXERCISES.keys()


@pytest.mark.parametrize("exercise_id", EXERCISES)
def test_the_model_answer_passes_whatever_the_inputs(exercise_id):
    assert [str(v) for v in verdicts(exercise_id, seeds=sample(range(40), 4)) if not v] == []


@pytest.mark.parametrize(("exercise_id", "old", "new"), fewer_scripts(ALSO_RIGHT))
def test_another_right_answer_passes(exercise_id, old, new):
    found = verdicts(exercise_id, old, new, sample(range(8), 2))
    assert [str(verdict) for verdict in found if not verdict] == []


@pytest.mark.parametrize(("exercise_id", "old", "new", "words"), fewer_scripts(MISTAKES))
def test_a_usual_mistake_is_named(exercise_id, old, new, words):
    found = verdicts(exercise_id, old, new)
    assert {verdict.outcome for verdict in found} == {"wrong"}
    # Now and then the inputs let two mistakes give the same value.
    assert sum(words in verdict.message for verdict in found) >= 0.75 * len(found), found[0].message


@pytest.mark.parametrize("exercise_id", sample(EXERCISES, 12))
def test_odd_answers_earn_nothing_and_never_raise(exercise_id):
    need_tools_for(exercise_id)

    def crashes(*_):
        raise SystemExit

    values = [ANY, None, 0, True, math.nan, 10**400, "'", [], [[]], {}, np.zeros(3)]
    for answer in [crashes, *values, *(lambda *_, value=value: value for value in values)]:
        assert labkit.check_answer(exercise_id, answer).outcome == "wrong", answer


def test_inputs_vary_from_one_check_to_the_next():
    seen = []
    for _ in range(2):
        seen.append(set())
        labkit.check_answer("07.1", lambda *sizes: seen[-1].add(sizes) or math.prod(sizes) / 2**20)
    assert seen[0] != seen[1]


def test_an_unknown_exercise():
    with pytest.raises(BadInput, match=r'"03\.2"'):
        labkit.check_answer(3.2, None)


def test_a_seed_ignores_case_and_spacing_and_never_changes():
    assert labkit.seed_for(" YOUR\u00a0 Name") == labkit.seed_for("your name") == 2195767808
    assert labkit.seed_for("Jose\u0301") == labkit.seed_for("José") != labkit.seed_for("Jose")
    assert labkit.seed_for(1234) == labkit.seed_for("1234")
