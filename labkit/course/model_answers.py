"""Read an instructor's model answers, and put them into a lesson."""

import re
from pathlib import Path

from labkit.course.answers.cells import MARKER
from labkit.course.contents import Course, Lesson
from labkit.course.data_files import files_in
from labkit.course.editions import NAME_LINE, Json, has_tag, text_of
from labkit.course.questions import answer_cell_id
from labkit.errors import BadInput

STUDENT = "model answers"  # a lab needs a name

_SUBMIT = re.compile(r"(?m)^# submit: (.*)\n?")


def read_model_answers(course: Course) -> dict[str, str]:
    """Return each model answer in the course's folder of solutions, by its exercise's id.

    A program's is the file of its name. Any other is the part of a Python file from its line
    `# exercise 20.1` to the next such line.
    """
    programs = {key: each.name for key, each in course.exercises.items() if each.kind == "program"}
    answers: dict[str, str] = {}
    for file in files_in(course.solutions):
        if file.name in programs.values():
            answers |= {key: _read(file) for key, name in programs.items() if name == file.name}
        elif file.suffix == ".py":
            answers |= sections_of(_read(file))
    return answers


def sections_of(text: str) -> dict[str, str]:
    """Cut a Python file into answer cells, by exercise id."""
    _imports, *parts = MARKER.split(text)
    ids = [f"{lesson:0>2}.{part}" for lesson, part in zip(parts[::3], parts[1::3], strict=True)]
    return {
        key: f"# exercise {key}{rest}".strip() for key, rest in zip(ids, parts[2::3], strict=True)
    }


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None


def programs_among(answers: dict[str, str], lesson: Lesson) -> dict[str, str]:
    """Return the model answers to a lesson's program exercises, by the names of their files."""
    return {
        e.name: answers[e.id] for e in lesson.exercises if e.kind == "program" and e.id in answers
    }


def answered(notebook: Json, lesson: Lesson, answers: dict[str, str]) -> Json:
    """Fill in a notebook as a perfect student would, and return it.

    The `# submit:` lines of a lab's answer are typed into the next `%%site` cell.
    """
    programs, typed = programs_among(answers, lesson), []
    cells = {
        answer_cell_id(e.id): answers.get(e.id) for e in lesson.exercises if e.kind != "program"
    }
    for cell in notebook["cells"]:
        text = text_of(cell)
        first = text.lstrip().partition("\n")[0]
        if answer := cells.get(cell["id"]):
            typed, text = _SUBMIT.findall(answer), _SUBMIT.sub("", answer).strip()
        elif first.startswith("%%writefile") and first.split()[-1] in programs:
            text = f"{first}\n{programs[first.split()[-1]]}"
        elif typed and first.startswith("%%site"):
            typed, text = [], "\n".join([text, *typed])
        elif has_tag(cell, "parameters"):
            text = NAME_LINE.sub(f'student = "{STUDENT}"', text, 1)
        cell["source"] = text
    return notebook
