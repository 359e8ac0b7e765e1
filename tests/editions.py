"""Hand a course out several times, and work in the student's copies."""

import json
from pathlib import Path

from labkit.course import loading, student_copies
from labkit.course.editions import text_of
from labkit.course.handout import students_files
from labkit.course.trial_run import lay_out
from tests.commands import run_here


def hand_out(course, monkeypatch, *command):
    """Install the course's handout, as unpacking it does, and run a student's command."""
    installed = course.parent / "installed"
    lay_out(students_files(loading.load_course(course / "course.toml")), installed)
    with monkeypatch.context() as patch:
        for module in (loading, student_copies):
            patch.setattr(module, "course_folder", lambda _: installed)
        if command[0] == "lab":  # all that `labkit lab` does before it starts the cluster
            changes = student_copies.bring_up_to_date(Path(command[1]), "untouched")
            return {change.name: change.outcome for change in changes}
        return run_here(*command)


def load(file):
    notebook = json.loads(Path(file).read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = text_of(cell)
    return notebook


def save(file, notebook):
    Path(file).write_text(json.dumps(notebook), encoding="utf-8")


def reword(file, old, new):
    """Change some words in the one cell of a notebook that has them."""
    notebook = load(file)
    [cell] = [cell for cell in notebook["cells"] if old in cell["source"]]
    cell["source"] = cell["source"].replace(old, new)
    save(file, notebook)


def texts(file):
    return [cell["source"] for cell in load(file)["cells"]]
