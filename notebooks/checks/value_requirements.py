"""Requirements on plain values, which several lessons' checks share."""

from collections.abc import Iterable
from typing import Any

from labkit.exercises import Mistake


def is_number(value: Any) -> bool:
    """Say whether a value is a finite int or float. True and False do not count."""
    return type(value) in (int, float) and abs(value) < 1e300


def match_up(answer: Any, right: dict[str, tuple[str, str]], choices: Iterable[str]) -> None:
    """Check a dict of choices. `right` gives each key its choice, and a nudge towards it."""
    if not isinstance(answer, dict) or answer.keys() != right.keys():
        raise Mistake(f"Keep the dict's keys as they were: {', '.join(right)}.")
    allowed = [choice.casefold() for choice in choices]
    for key, (choice, nudge) in right.items():
        given = str(answer[key]).strip().casefold()
        if given not in allowed:
            raise Mistake(f"For `{key}`, choose one of: {', '.join(choices)}.")
        if given != choice.casefold():
            raise Mistake(f"Look again at `{key}`. {nudge}")
