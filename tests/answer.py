"""Write lessons with the model answers filled in.

Usage: python -m tests.answer FOLDER NUMBER ...
"""

import sys
from pathlib import Path

import nbformat

from tests.course import LESSONS, read, with_model_answers


def write_answered(folder, *numbers):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for lesson in (lesson for lesson in LESSONS if lesson.name[:2] in numbers):
        notebook = with_model_answers(read(lesson))
        nbformat.write(notebook, Path(folder, lesson.name))


if __name__ == "__main__":
    write_answered(*sys.argv[1:])
