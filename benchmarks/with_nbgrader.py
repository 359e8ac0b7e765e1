"""Lesson 03 as an nbgrader assignment, with the same answers, checks and points.

It is as light as it can be: none of the lesson's other cells, no feedback pages and no sandbox.
"""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from labkit.course.loading import labkit_course_file, load_course

# Without the lab: nbgrader would need a cluster for that.
EXERCISES = load_course(labkit_course_file()).lessons["03"].as_in_version(1).exercises
INSTALLED = Path(sys.prefix, "nbgrader")  # by the Makefile
IMPORTS = "import math\nimport numpy as np\nfrom labkit import check_answer"


def cell(name: str, source: str, **role: Any) -> dict[str, Any]:
    usual = {"grade": False, "solution": False, "locked": False, "task": False}
    return {
        "cell_type": "code",
        "id": name,
        "metadata": {"nbgrader": {"schema_version": 3, "grade_id": name, **usual, **role}},
        "execution_count": None,
        "outputs": [],
        "source": source,
    }


def write_assignment(file: Path, sources: list[str]) -> None:
    cells = [cell("imports", IMPORTS, locked=True)]
    for exercise in EXERCISES:
        answer = next((s for s in sources if s.startswith(f"# exercise {exercise.id}")), "")
        test = f'assert check_answer("{exercise.id}", {exercise.name})'
        cells.append(cell(exercise.name, answer, solution=True))
        cells.append(
            cell(f"test_{exercise.name}", test, grade=True, locked=True, points=exercise.points)
        )
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(notebook | {"cells": cells}))


def nbgrader(courses: list[Path], *arguments: str) -> None:
    """In each course's folder at once: nbgrader itself grades one notebook at a time."""
    path = f"{os.environ['PATH']}:{INSTALLED / 'bin'}"
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "nbgrader", *arguments, "--log-level=CRITICAL"],
            cwd=course,
            env=os.environ | {"PYTHONPATH": str(INSTALLED), "PATH": path},
            stderr=subprocess.DEVNULL,
        )
        for course in courses
    ]
    if sum(run.wait() != 0 for run in runs):
        raise SystemExit(f"nbgrader {arguments[0]} failed. `make bench ONLY=grading` installs it.")


def grade(
    notebooks: dict[str, list[str]], folder: Path, workers: int
) -> tuple[float, dict[str, float]]:
    """The seconds that `nbgrader autograde` takes, and each student's score."""
    courses = [folder / f"part{number}" for number in range(workers)]
    for course in courses:
        write_assignment(course / "source/pi/pi.ipynb", [])
    for place, (student, sources) in enumerate(notebooks.items()):
        write_assignment(courses[place % workers] / f"submitted/{student}/pi/pi.ipynb", sources)
    nbgrader(courses, "generate_assignment", "pi")
    began = time.perf_counter()
    nbgrader(courses, "autograde", "pi")
    seconds = time.perf_counter() - began
    nbgrader(courses, "export")
    texts = [(course / "grades.csv").read_text() for course in courses]
    rows = [row for text in texts for row in csv.DictReader(text.splitlines())]
    return seconds, {row["student_id"]: float(row["score"]) for row in rows}
