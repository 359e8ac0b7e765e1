"""What a check returns is the share of the points."""

import math
from decimal import Decimal
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from labkit.display.cards import AMBER
from labkit.exercises import Exercise
from labkit.exercises.verdict import judge
from labkit.grading.run.result import Result

ANSWERS = {"function": len, "script": "echo hello", "literal": 3}


def verdict_for(returned, kind="literal", answer=3):
    check = lambda *_: returned  # noqa: E731
    exercise = Exercise(id="20.1", name="x", kind=kind, points=4, check=check, hint="Think.")
    return judge(exercise, answer, Random(0))


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(
    ("returned", "outcome", "earned"),
    [
        *((half, "partly", 0.5) for half in (0.5, np.float32(0.5), Fraction(1, 2), Decimal("0.5"))),
        *((all_, "passed", 1) for all_ in (None, 1, True, np.True_, sum([0.1] * 10), 1 + 1e-15)),
        *((none, "wrong", 0) for none in (0, 0.0, False, np.False_, (0, "No."))),
        *((odd, "not checked", 0) for odd in (2, 50, -0.5, math.nan, math.inf, (3, "Of four."))),
        # These were never a share. A released check may return them by the way, as a lambda does.
        *((other, "passed", 1) for other in ("text", "", [], (None, None), [0, 0], np.zeros(3))),
    ],
)
def test_what_a_check_returns(kind, returned, outcome, earned):
    result = Result.of(verdict_for(returned, kind, ANSWERS[kind]))
    assert (result.outcome, result.earned) == (outcome, earned)
    assert bool(result.doubt) == (outcome == "not checked")


def test_the_card_shows_the_share_the_message_and_the_hint():
    verdict = verdict_for((0.75, "One of `four` failed."))
    assert not verdict
    assert (
        str(verdict) == "Exercise 20.1: partly right, for 75% of the points. One of `four` failed."
    )
    card = verdict._repr_mimebundle_()["text/html"]
    assert all(part in card for part in (AMBER, "75%", "<code>four</code>", "Think."))
    assert "99%" in str(verdict_for(0.999))


def test_only_a_person_marks_prose():
    assert verdict_for(0.5, "prose", "Because it is so.").outcome == "written"
