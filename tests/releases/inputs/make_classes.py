"""Lay out two classes: one did labkit's lessons, and one a handout with extra exercises."""

import re
import zipfile
from pathlib import Path

import nbformat

ONE_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlE"
    "QVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
OWN_ANSWERS = {
    "03.a": "def core_hours(cpus, minutes):\n    return cpus * minutes / 60",
    "03.b": 'greeting = """\necho hello\n"""',
    "03.c": 'opinion = """\nA queue shares the nodes fairly among everyone who wants them.\n"""',
    "03.d": "minutes_in_a_day = 1440",
}


def save(notebook, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, file)


def answer_cells(notebook):
    marked = [(re.match(r"# exercise (\S+)", cell.source), cell) for cell in notebook.cells]
    return {marker[1]: cell for marker, cell in marked if marker}


answers = {number: f"# exercise {number}\n{text}" for number, text in OWN_ANSWERS.items()}
for file in sorted(Path("executed").glob("*.ipynb")):
    lesson = nbformat.read(file, as_version=4)
    answers |= {number: cell.source for number, cell in answer_cells(lesson).items()}
    for output in [output for cell in lesson.cells for output in cell.get("outputs", [])]:
        if "image/png" in output.get("data", {}):
            output.data["image/png"] = ONE_PIXEL  # the figures would be most of the archive
    save(lesson, Path("class/answered", file.name))

with zipfile.ZipFile("handout.zip") as handout:
    [name] = [name for name in handout.namelist() if re.search(r"/03_\w+\.ipynb$", name)]
    lesson = nbformat.reads(handout.read(name).decode(), as_version=4)
save(lesson, Path("own_class/untouched/03.ipynb"))
for number, cell in answer_cells(lesson).items():
    cell.source = answers[number]
save(lesson, Path("own_class/answered/03.ipynb"))
