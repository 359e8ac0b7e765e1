"""The model answers: one file a lesson, cut into cells at the `# exercise` markers."""

import re
from pathlib import Path

MARKER = re.compile(r"(?m)^# exercise (\d\d\.\d+)$")


def model_answers():
    """The source of each exercise's answer cell, by id."""
    answers = {}
    for file in sorted(Path(__file__).parent.glob("lesson_*.py")):
        _imports, *parts = MARKER.split(file.read_text(encoding="utf-8"))
        for exercise_id, source in zip(parts[::2], parts[1::2], strict=True):
            answers[exercise_id] = f"# exercise {exercise_id}{source}".strip()
    return answers
