"""Call a student's function from a check. Arguments and results travel as JSON.

So a check never touches the student's own objects, and the grader can run the two in separate
processes.
"""

import json
import math
import numbers
import reprlib
from collections import deque
from collections.abc import Callable, Iterator, ValuesView
from decimal import Decimal
from itertools import islice
from types import CodeType, FunctionType
from typing import Any

from labkit.exercises.exercise import CannotJudge, Exercise, Mistake, NotYet

Call = Callable[[list[Any]], Any]  # takes the arguments for a student's function, and calls it
MOST_ITEMS = 1_000_000

_short = reprlib.Repr()
_short.maxlist, _short.maxstring = 8, 120


def as_plain_data(value: object) -> Any:
    """Copy a value into plain lists, dicts, text and numbers, or raise `Mistake` if it has others.

    The copy stops tricks such as an object that claims to equal anything.
    """

    def convert(item: Any) -> Any:
        if hasattr(item, "tolist"):  # NumPy's arrays and numbers
            return item.tolist()
        if item is ...:
            raise NotYet
        if isinstance(item, range | Iterator | deque | ValuesView):
            if len(items := list(islice(item, MOST_ITEMS + 1))) > MOST_ITEMS:
                raise Mistake(f"The answer has over {MOST_ITEMS:,} items.")
            return items
        if isinstance(item, numbers.Real | Decimal):  # such as a Fraction
            return float(item)
        raise Mistake(f"The answer is a {type(item).__name__}. Give numbers, text, lists or dicts.")

    try:
        return json.loads(json.dumps(value, default=convert))
    except (TypeError, ValueError, RecursionError) as error:
        raise Mistake(f"The answer must be numbers, text, lists or dicts: {error}.") from None


def run_function(exercise: Exercise, function: Callable[..., Any], arguments: list[Any]) -> Any:
    """Call the student's function, and return its result as plain data.

    This runs in the same process as the student's code. An error in that code becomes a `Mistake`.
    """
    try:
        if exercise.harness:
            return as_plain_data(exercise.harness(function, *arguments))
        return as_plain_data(function(*arguments))
    except NotImplementedError:
        raise NotYet from None
    except (NotYet, Mistake, CannotJudge):
        raise
    except (Exception, SystemExit) as error:
        raise Mistake(f"It stopped with `{type(error).__name__}: {error}`.") from None


def globals_used(function: object) -> dict[str, Any]:
    """Return the notebook's variables that a function names, itself or through its helpers."""
    names = getattr(function, "__globals__", {})
    used: dict[str, Any] = {}
    codes = [function.__code__] if isinstance(function, FunctionType) else []
    for code in codes:  # the list grows as helpers are found
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for name in (names.keys() & code.co_names) - used.keys():
            used[name] = value = names[name]
            if isinstance(value, FunctionType) and value.__globals__ is names:
                codes.append(value.__code__)
    return used


class StudentFunction:
    """A student's function, as a check sees it: call it, and compare the result with `expect`.

    It remembers the last call, so that a message can say which arguments gave the wrong result.
    """

    def __init__(self, name: str, run: Call) -> None:
        self._name = name
        self._run = run
        self._last_call = ""

    def __call__(self, *arguments: Any, shown_as: str = "") -> Any:
        """Call the function and return its result. `shown_as` names the arguments in messages."""
        self._last_call = f"{self._name}({shown_as or ', '.join(map(_short.repr, arguments))})"
        try:
            result = self._run(as_plain_data(arguments))
        except Mistake as mistake:
            raise self.mistake(f"did not work. {mistake}") from None
        if result is None:
            raise self.mistake("returned nothing (`None`). It must `return` its result.")
        return result

    def mistake(self, what_happened: str) -> Mistake:
        """Return a `Mistake` whose message is the last call, followed by `what_happened`."""
        return Mistake(f"`{self._last_call}` {what_happened}")

    def expect(self, got: Any, right: Any, *likely: tuple[Any, str], advice: str = "") -> None:
        """Raise a `Mistake` that shows both values, unless `got` equals `right`.

        Each of `likely` is a pair of a common wrong value and the advice for it. `advice` is for
        any other wrong value. Neither can know the code, so say what the value is or what is asked.
        """
        right = as_plain_data(right)  # `got` is plain data too, so a tuple equals a list
        if not same(got, right):
            usual = (*as_plain_data(likely), *_slips_with(right))
            advice = next((why for wrong, why in usual if same(got, wrong)), advice)
            shown = f"gave `{_short.repr(got)}`, but `{_short.repr(right)}` is right."
            raise self.mistake(f"{shown} {advice}".strip())


def _slips_with(right: Any) -> Iterator[tuple[Any, str]]:
    """Yield results that are right except for their form, each with its advice."""
    if not isinstance(right, str):
        yield str(right), "That is text. Return the value itself."
    if isinstance(right, float):
        for rounded in filter(None, (round(right, digits) for digits in range(1, 9))):
            yield rounded, "That is the result with fewer digits. Do not round it."


def same(got: Any, right: Any) -> bool:
    """Say whether two values are equal, allowing for rounding in the last digits of a float."""
    if isinstance(right, list):
        return isinstance(got, list) and len(got) == len(right) and all(map(same, got, right))
    if isinstance(right, float):
        is_number = type(got) in (int, float) and abs(got) < 1e300
        return is_number and math.isclose(got, right, rel_tol=1e-6, abs_tol=1e-12)
    return bool(got == right)
