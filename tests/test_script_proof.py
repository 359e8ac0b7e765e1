"""The verdict on a script is what the same text does on real Slurm, or under the real tool.

This is a sample. `python -m tests.script_proof` tries as many answers as you ask for.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.script_proof.comparison import EXERCISES, GENERATORS, Reality, answers, compare, lacking

KNOWN = Path(__file__).parent / "script_proof" / "known_answers.jsonl"
SAMPLE, SEED = 4, 0


@pytest.fixture(scope="module")
def reality():
    if os.getuid() == 0:
        pytest.skip("the answers run unconfined, so this needs an ordinary user")
    with Reality() as started:
        yield started


def test_every_script_exercise_has_a_generator():
    assert GENERATORS.keys() == {key for key, each in EXERCISES.items() if each.kind == "script"}


@pytest.mark.parametrize("exercise_id", GENERATORS)
def test_a_seed_always_gives_the_same_answers_and_another_seed_others(exercise_id):
    drawn = answers(exercise_id, 20, seed=1)
    assert len(set(drawn)) == 20
    assert drawn[:5] == answers(exercise_id, 5, seed=1) != answers(exercise_id, 5, seed=2)


def test_answers_delete_only_what_one_variable_names():
    """The jobs run unconfined, and a slip can leave a variable empty."""
    texts = "".join(text for key in GENERATORS for text in answers(key, 100, SEED))
    targets = set(re.findall(r"\brm (?:-\S+ )*([^;\n']*)", texts))
    assert targets
    assert [each for each in targets if not re.fullmatch(r'"?\$\{?\w+(:\?\})?"?', each)] == []


@pytest.mark.cluster
def test_the_oracle_finds_what_is_known_of_some_answers(reality):
    known = [json.loads(line) for line in KNOWN.read_text().splitlines()]
    faults = reality.faults([(case["exercise"], case["answer"]) for case in known])
    found = {case["case"]: not fault for case, fault in zip(known, faults, strict=True)}
    assert found == {case["case"]: case["right"] for case in known}


@pytest.mark.cluster
def test_verdicts_agree_with_what_really_happens(reality):
    ids = [key for key in GENERATORS if not lacking(key)]
    results = compare(reality, [(key, text) for key in ids for text in answers(key, SAMPLE, SEED)])
    disagreements = "\n".join(str(each) for each in results if not each.agrees)
    assert not disagreements, disagreements
    assert {each.verdict.outcome for each in results} >= {"passed", "wrong"}
