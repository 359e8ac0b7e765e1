"""The model answers: one file a lesson, cut into cells at the `# exercise` markers.

Those to program exercises are whole files, in programs/.
"""

import re
from pathlib import Path

from labkit.course.model_answers import sections_of

MARKER = re.compile(r"(?m)^# exercise (\d\d\.\d+)$")
PROGRAMS = Path(__file__).parent / "programs"

_CELLS = {
    key: cell
    for file in sorted(Path(__file__).parent.glob("lesson_*.py"))
    for key, cell in sections_of(file.read_text(encoding="utf-8")).items()
}
LAB_ANSWERS = {key: cell for key, cell in _CELLS.items() if "\n# submit: " in cell}


def model_answers():
    """The source of each exercise's answer cell, by id. It leaves out the labs."""
    return {key: cell for key, cell in _CELLS.items() if key not in LAB_ANSWERS}
