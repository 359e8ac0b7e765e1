"""Requirements on plain values, which several lessons' checks share."""

from collections.abc import Sequence
from typing import Any

from labkit.exercises import Mistake


def is_number(value: Any) -> bool:
    """Say whether a value is a finite int or float. True and False do not count."""
    return type(value) in (int, float) and abs(value) < 1e300


def is_near(value: Any, exact: float) -> bool:
    """Say whether a value is the exact one, or that one rounded either way to a whole number."""
    return is_number(value) and abs(value - exact) <= 1 + abs(exact) * 1e-6


def match_up(answer: Any, right: dict[str, tuple[str, str]], choices: Sequence[str]) -> None:
    """Check a dict of choices. `right` gives each key its choice, and a nudge towards it."""
    if not isinstance(answer, dict) or answer.keys() != right.keys():
        raise Mistake(f"Keep the dict's keys as they were: {', '.join(right)}.")
    for key, (choice, nudge) in right.items():
        given = _words(answer[key])
        if given not in map(_words, choices):
            listed = ", ".join(choices)
            raise Mistake(f"For `{key}` you wrote `{answer[key]!r:.60}`. Choose one of: {listed}.")
        if given != _words(choice):
            raise Mistake(f"Look again at `{key}`. {nudge}")


def _words(choice: object) -> list[str]:
    """Split a choice into words. Case counts only in a flag: `ssh -x` is the opposite of `-X`."""
    return [word if word.startswith("-") else word.casefold() for word in str(choice).split()]
