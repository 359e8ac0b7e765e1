"""The harnesses that hand NumPy arrays to a student's function, in lessons 03, 05 and 07.

The grader runs this file in the sandbox, beside the student's code, so it holds no right result.
"""

import dis
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy

from labkit.exercises import Mistake


class _WholeArray(numpy.ndarray[Any, Any]):
    """An array that objects to being read one element at a time."""

    def _refuse(self, *_: Any) -> Any:
        raise Mistake("It loops over the points in Python, as plain `sum` also does. Use `np.sum`.")

    __iter__ = _refuse

    def __getitem__(self, index: Any) -> Any:
        is_one = isinstance(index, int | numpy.integer)
        return self._refuse() if is_one else super().__getitem__(index)

    def tolist(self) -> Any:
        is_points = self.size > 1 and self.dtype == float
        return self._refuse() if is_points else super().tolist()


def with_whole_arrays(function: Callable[..., Any], *columns: list[float]) -> Any:
    return function(*(numpy.array(column).view(_WholeArray) for column in columns))


def _returns_a_value(before: dis.Instruction, step: dis.Instruction) -> bool:
    return step.opname == "RETURN_VALUE" and (before.opname, before.argval) != ("LOAD_CONST", None)


def launch(kernel: Any, xs: list[float], ys: list[float], blocks: int, threads: int) -> Any:
    """Run the kernel, and also report whether it names `atomic`."""
    function = getattr(kernel, "py_func", None) or getattr(kernel, "fn", None)
    if function is None:
        raise Mistake("It is not a kernel. Keep the line `@cuda.jit` above it.")
    if any(_returns_a_value(*pair) for pair in pairwise(dis.get_instructions(function))):
        raise Mistake(
            "A kernel cannot return a value, although the simulator lets it. Use `total`."
        )
    total = numpy.zeros(1, dtype=numpy.int64)
    try:
        kernel[blocks, threads](numpy.array(xs), numpy.array(ys), total)
    except Exception as error:  # the simulator puts the thread's coordinates before the message
        error.args = tuple(re.sub(r"tid=.*ctaid=.*?: ", "", str(part)) for part in error.args)
        raise
    return [total[0], "atomic" in function.__code__.co_names]


def with_a_watched_draw(function: Callable[..., Any], samples: int, chunk: int, seed: int) -> Any:
    """Returns the answer's count, and the size of each draw."""
    generator = numpy.random.default_rng(seed)
    sizes: list[int] = []

    def draw(count: int) -> Any:
        if len(sizes) > samples:
            raise Mistake("It never stops drawing. Subtract each chunk from what is left to do.")
        x, y = generator.random((2, count))
        sizes.append(count)
        return x, y

    return [function(draw, samples, chunk), sizes]
