"""The harnesses that hand NumPy arrays to a student's function, in lessons 03, 05, 07 and 12.

The grader runs this file in the sandbox, beside the student's code, so it holds no right result.
"""

import dis
import re
import sys
from collections.abc import Callable
from itertools import pairwise
from types import FrameType
from typing import Any

import numpy

from labkit.exercises import Mistake
from labkit.exercises.student_function import as_plain_data, globals_used

FEW = 50  # a loop with no more steps than this is not a loop over the points


class _WholeArray(numpy.ndarray[Any, Any]):
    """An array that objects to Python's own `sum`, or anything else that goes through its items."""

    def __iter__(self) -> Any:
        if len(self) > FEW:
            raise Mistake(
                "It loops over an array, one number at a time, as `for` and Python's own `sum` "
                "both do. NumPy's functions, such as `np.sum`, take the whole array at once."
            )
        return super().__iter__()


def with_whole_arrays(function: Callable[..., Any], *columns: list[Any]) -> Any:
    """Call the function with arrays, and count the lines that it runs, to see whether it loops."""
    notebook, lines = getattr(function, "__globals__", None), 0

    def count_lines(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal lines
        lines += event == "line"
        return count_lines if frame.f_globals is notebook else None

    arrays = [numpy.array(column).view(_WholeArray) for column in columns]
    debugger = sys.gettrace()
    sys.settrace(count_lines)
    try:
        result = as_plain_data(function(*arrays))
    finally:
        sys.settrace(debugger)
    if lines >= len(columns[0]) > FEW:
        raise Mistake(f"It loops in Python: it ran {lines} lines. Work on the whole arrays.")
    return result


def with_a_whole_lattice(function: Callable[..., Any], spins: list[list[int]]) -> Any:
    """Call the function with one table, which it must not loop over or change."""
    result = with_whole_arrays(function, spins)
    function(table := numpy.array(spins))
    if table.tolist() != spins:
        raise Mistake("It changed `spins`, as `*=` or `+=` would. The simulation still needs them.")
    return result


def _returns_a_value(before: dis.Instruction, step: dis.Instruction) -> bool:
    return step.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None)


class _WatchedTotal:
    """The array `total` in the simulator. It notes any write that `cuda.atomic` did not make.

    The simulator's threads take turns, so a race there would often give the right sum by luck.
    """

    def __init__(self, array: Any) -> None:
        self._array, self.only_atomic = array, True

    def __setitem__(self, index: Any, value: Any) -> None:
        self.only_atomic &= "numba" in sys._getframe(1).f_globals.get("__name__", "")
        self._array[index] = value

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __len__(self) -> int:
        return len(self._array)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._array, name)


def _names_atomic(function: Any) -> bool:
    """Say whether a kernel for a real GPU, or a device function that it calls, names `atomic`."""
    helpers = (getattr(used, "py_func", used) for used in globals_used(function).values())
    codes = (each.__code__ for each in (function, *helpers) if hasattr(each, "__code__"))
    return any("atomic" in code.co_names for code in codes)


def launch(kernel: Any, xs: list[float], ys: list[float], blocks: int, threads: int) -> Any:
    """Run the kernel. Return its total, and whether it made that only with `cuda.atomic`."""
    function = getattr(kernel, "py_func", None)
    if function is None or not hasattr(kernel, "forall"):
        raise Mistake("It is not a kernel. Keep the line `@cuda.jit` above it.")
    if any(_returns_a_value(*pair) for pair in pairwise(dis.get_instructions(function))):
        raise Mistake(
            "A kernel cannot return a value, although the simulator lets it. Use `total`."
        )
    total = numpy.zeros(1, dtype=numpy.int64)
    watched = _WatchedTotal(total) if "simulator" in type(kernel).__module__ else None
    try:
        kernel[blocks, threads](numpy.array(xs), numpy.array(ys), watched or total)
    except Exception as error:  # the simulator puts the thread's coordinates before the message
        error.args = tuple(re.sub(r"tid=.*ctaid=.*?: ", "", str(part)) for part in error.args)
        raise
    return [total[0], watched.only_atomic if watched else _names_atomic(function)]


def with_a_watched_draw(function: Callable[..., Any], samples: int, chunk: int, seed: int) -> Any:
    """Return the answer's count, and the size of each draw."""
    generator = numpy.random.default_rng(seed)
    sizes: list[int] = []

    def draw(count: int) -> Any:
        if len(sizes) > samples + FEW:
            raise Mistake(f"It called `draw` {len(sizes)} times, and was still going on.")
        x, y = generator.random((2, count))
        sizes.append(count)
        return x, y

    return [function(draw, samples, chunk), sizes]
