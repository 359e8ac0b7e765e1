"""Turn a lesson's notebook into the one that students get."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from labkit.course.answers.cells import marked_id
from labkit.course.contents import AddedExercise, Course, Lesson
from labkit.course.editions import (
    Given,
    Json,
    digest,
    fingerprint,
    given_in,
    has_tag,
    text_of,
    with_unique_ids,
)
from labkit.course.questions import (
    POINTS,
    answer_cell_id,
    heading_of,
    question_cell,
    question_text,
)
from labkit.text import format_points


def lesson_as_taught(lesson: Lesson) -> Json:
    """Return a lesson's notebook as students get it.

    It has no outputs, each exercise's heading shows its points, and the added exercises come before
    the summary at its end.
    """
    notebook = blank_copy(lesson.file)
    cells = notebook["cells"]
    end = len(cells) - (cells[-1]["cell_type"] == "markdown")
    added = [cell for each in lesson.added for cell in _cells_of(each, lesson)]
    known = {cell["id"] for cell in cells}
    cells[end:end] = [cell for cell in added if cell["id"] not in known]
    worth = dict.fromkeys((each.id for each in lesson.exercises), "for practice, not marked")
    worth |= {
        e.id: f"{format_points(e.points)} point{'s' * (e.points != 1)}" for e in lesson.marked
    }
    return with_record(notebook, list(worth), worth)


def blank_copy(file: Path) -> Json:
    """Read a notebook without its outputs, and give each cell an id by which updates find it."""
    notebook: Json = json.loads(file.read_bytes())
    notebook.setdefault("metadata", {}).pop("widgets", None)
    notebook["nbformat_minor"] = max(5, notebook.get("nbformat_minor", 0))
    named = [cell | {"id": marked_id(cell) or cell.get("id")} for cell in notebook["cells"]]
    notebook["cells"] = with_unique_ids(named)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def with_record(notebook: Json, exercise_ids: Iterable[str], worth: Mapping[str, str]) -> Json:
    """Show what each exercise is worth, and record in the notebook what it now holds."""
    cells = notebook["cells"]
    for cell in (cell for cell in cells if worth and cell["cell_type"] == "markdown"):
        cell["source"] = POINTS.sub(r"\1", text_of(cell))  # it may be a copy from a handout
    by_id = {cell["id"]: cell for cell in cells}
    questions = {key: question_cell(cells, key) or {} for key in exercise_ids}
    exercises = {
        key: digest(question_text(cells, key), fingerprint(by_id.get(answer_cell_id(key), {})))
        for key in questions
    }
    edition = digest([fingerprint(cell) for cell in cells])
    for key, label in worth.items():
        text, found = heading_of(key).subn(rf"\g<0> ({label})", text_of(questions[key]), count=1)
        questions[key]["source"] = text if found else f"{text}\n\n### {key} ({label})"
    given = Given({cell["id"]: fingerprint(cell) for cell in cells}, exercises, edition)
    notebook["metadata"].setdefault("labkit", {"version": 1})["given"] = given.stored()
    return notebook


def has_true_record(notebook: Json) -> bool:
    """Say whether a notebook still holds just what its record says, as one in a handout does."""
    given = given_in(notebook)
    return given is not None and given.cells == {c["id"]: fingerprint(c) for c in notebook["cells"]}


def start_page_of(course: Course) -> Json:
    """Return the start page, with a row for each of the course's lessons.

    The rows go into the cell that has the tag `lessons`, under the headings of its table.
    """
    notebook = blank_copy(course.start_page)
    rows = "".join(f"{_row(lesson, course)}\n" for lesson in course.lessons.values())
    for cell in (cell for cell in notebook["cells"] if has_tag(cell, "lessons")):
        table = re.compile(r"(?m)^(\|[-:| ]+\|\n)(?:\|.*\n)*")
        cell["source"] = table.sub(lambda found: found[1] + rows, f"{text_of(cell)}\n", 1).rstrip()
    return with_record(notebook, [], {})


def _row(lesson: Lesson, course: Course) -> str:
    about, title = lesson.about, re.sub(r"([\[\]])", r"\\\1", lesson.title)
    cells = [
        f"[{lesson.number} {title}]({quote(lesson.file.name)})",
        about.goal,
        f"{about.minutes} min" if about.minutes else "",
        ", ".join(number for number in about.after if number in course.lessons),
        about.needs,
    ]
    return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"


def _cells_of(added: AddedExercise, lesson: Lesson) -> Iterator[Json]:
    """Yield an added exercise's cells: the question, the blank and, unless secret, the check.

    Where several exercises test one program, only the first has a blank.
    """
    exercise = added.definition
    suffix = exercise.id.replace(".", "-")
    question = f"### Exercise {exercise.id}\n\n{exercise.question.strip()}"
    has_blank = next(e.id for e in lesson.exercises if e.name == exercise.name) == exercise.id
    if has_blank and exercise.kind == "program" and exercise.hand_in == "cell":
        question += (
            f"\n\nThe cell below overwrites `{exercise.name}` each time it runs. To use an editor "
            "instead, delete the cell, and hand in the file with this notebook."
        )
    yield {"cell_type": "markdown", "id": f"question-{suffix}", "metadata": {}, "source": question}
    code: Json = {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "outputs": [],
    }
    answers = {"program": json.dumps(exercise.name), "lab": "lab.record()"}
    answer = answers.get(exercise.kind, exercise.name)
    if exercise.kind == "lab":
        card = f'lab = labkit.Lab("{exercise.id}", cluster, student)\nlab'
        yield {**code, "id": f"lab-{suffix}-card", "source": card}
    if has_blank:
        yield {**code, "id": f"exercise-{suffix}", "source": exercise.blank()}
    if exercise.kind == "lab" and added.is_secret:  # the grader still needs the record
        yield {**code, "id": f"check-{suffix}", "source": f"record = {answer}"}
    if not added.is_secret:
        check = f'check_answer("{exercise.id}", {answer}, {json.dumps(added.file.name)})'
        yield {**code, "id": f"check-{suffix}", "source": check}
