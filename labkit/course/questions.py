"""Find an exercise's cells in a lesson, in whatever language the lesson is written."""

import re

from labkit.course.editions import Json, text_of

# What the handout adds to an exercise's heading.
POINTS = re.compile(r"(?m)^(#+ .*) \((?:[0-9.]+ points?|for practice, not marked)\)$")
# How the note begins in which `labkit update` shows a cell that it could not replace.
NEW_VERSION = "> **The lesson has a new version of the cell above.**"


def answer_cell_id(exercise_id: str) -> str:
    """Return the id of the cell in which an exercise is answered."""
    return f"exercise-{exercise_id.replace('.', '-')}"


def heading_of(exercise_id: str) -> re.Pattern[str]:
    """Return the pattern of any heading with this id in it, such as `### Exercício 3.2`."""
    number = re.escape(exercise_id.removeprefix("0"))
    return re.compile(rf"(?m)^#{{1,6}} .*(?<![\w.])0?{number}(?!\w|\.\w).*$")


def question_cell(cells: list[Json], exercise_id: str) -> Json | None:
    """Find the Markdown cell that asks an exercise.

    That is the last one above its answer or its check with the id in a heading. If there is no
    such heading, it is the nearest one.
    """
    check = re.compile(rf"""check_answer\(\s*["']{re.escape(exercise_id)}["']""")
    own = (
        place
        for place, cell in enumerate(cells)
        if cell.get("id") == answer_cell_id(exercise_id) or check.search(text_of(cell))
    )
    end = next(own, None)
    above = [cell for cell in cells[:end] if cell.get("cell_type") == "markdown"]
    headed = [cell for cell in above if heading_of(exercise_id).search(text_of(cell))]
    return next(reversed(headed or (above if end else [])), None)


def question_text(cells: list[Json], exercise_id: str) -> str:
    """Return an exercise's question as Markdown, without its heading."""
    text = text_of(question_cell(cells, exercise_id) or {})
    return heading_of(exercise_id).split(text)[-1].strip()
