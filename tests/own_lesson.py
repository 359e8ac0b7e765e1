"""An instructor's course with a lesson of their own, made from the manual's example."""

import re
from pathlib import Path

from tests.submissions import code, markdown, write_folder

MANUAL = (Path(__file__).parent.parent / "docs/instructors.md").read_text()
[CHECKS] = re.findall(r"(?s)```python\n([^`]*?import Exercise\b.*?)```", MANUAL)
LESSONS = '["mine/20_heat.ipynb", "03"]'
BLANK = "def next_temperature(left, middle, right):\n    raise NotImplementedError"
RIGHT = "def next_temperature(left, middle, right):\n    return (left + middle + right) / 3"


def heat_lesson(answer=BLANK):
    cells = [
        code("from labkit import check_answer"),
        markdown("### Exercise 20.1"),
        code(f"# exercise 20.1\n{answer}"),
        code('check_answer("20.1", next_temperature)'),
        markdown("## Summary"),
    ]
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}


def write_course(folder):
    """Write a course of that lesson, whose check imports a helper, and then labkit's 03."""
    files = {
        "course.toml": f"version = 1\nlessons = {LESSONS}\n".encode(),
        "mine/20_heat.ipynb": heat_lesson(),
        "mine/checks/20_heat.py": f"import physics\n{CHECKS}".encode(),
        "mine/checks/physics.py": b"CONDUCTIVITY = 1\n",
        "mine/checks/model_answers.py": RIGHT.encode(),
    }
    return write_folder(folder, files)
