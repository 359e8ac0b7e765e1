"""What the tests expect of each lesson, in a file for each. A file has these lists.

PROMISES: patterns for what the prose tells a student to look for. A cell that may fail could
fail for another reason.
WHEN_NOTHING_IS_MISSING, in some: more of them, for a machine with every tool but a GPU.
WHEN_ANSWERED, in some: more of them, from cells that run only once an exercise passes.
MISTAKES: the exercise, text in its model answer, what a student writes instead, and words of the
check's message.
ALSO_RIGHT: the exercise, text in its model answer, and another right way to write it.
"""

import importlib
from pathlib import Path


def rungs(samples, *names):
    return [rf"(?m)^{name} +\d.* {samples} +\d+\.\d\d s$" for name in names]


LESSONS = {
    file.stem[-2:]: importlib.import_module(f"tests.expected.{file.stem}")
    for file in sorted(Path(__file__).parent.glob("lesson_*.py"))
}
MISTAKES = [each for lesson in LESSONS.values() for each in lesson.MISTAKES]
ALSO_RIGHT = [each for lesson in LESSONS.values() for each in lesson.ALSO_RIGHT]
