"""Start a new course from the example, or a new lesson from a pattern."""

import re
import shutil
from pathlib import Path

import tomlkit

from labkit.course.data_files import files_in
from labkit.course.loading import labkit_course_file, labkit_settings, load_course
from labkit.errors import BadInput
from labkit.files.folders import kit_folder
from labkit.files.whole_writes import reporting_failure, write_whole

TEMPLATES = Path(__file__).parent / "templates"
RUBRIC = "1 point: each node has its own memory. 1 point: so data must be sent as messages."


def start_course(folder: Path) -> None:
    """Copy the example course into a new or empty folder."""
    example = kit_folder() / "docs/example-course"
    if not example.is_dir():
        raise BadInput(
            "A handout has no example course. Use a clone of labkit. Or, in an empty folder, "
            "start with one lesson: labkit new-lesson 20_topic"
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not empty. Name a new folder.")
    with reporting_failure(folder):
        for file in files_in(example):
            (copy := folder / file.relative_to(example)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def start_lesson(name: str, course_file: Path) -> list[Path]:
    """Write a lesson with one exercise of each kind, and list it in the course file.

    Return the files that were written. With no course file, this makes one.
    """
    stem = name.removesuffix(".ipynb")
    if not re.fullmatch(r"(?!00)[0-9]{2}_[\w-]{1,100}", stem):
        raise BadInput(f"{name!r} is no name for a lesson. Write two digits, _ and a word: 20_heat")
    number, folder = stem[:2], course_file.parent
    course = load_course(course_file if course_file.exists() else labkit_course_file())
    if taken := course.lessons.get(number):
        raise BadInput(f"Lesson {number} is {taken.file.name} already. Choose another number.")
    solutions = course.solutions if course_file.exists() else folder / "solutions"
    files = {
        folder / f"{stem}.ipynb": "lesson.ipynb",
        folder / f"checks/{stem}.py": "checks.py.txt",
        solutions / f"{stem}.py": "solutions.py.txt",
        solutions / f"total_{number}.py": "total.py.txt",
    }
    for file in (file for file in files if file.exists()):
        raise BadInput(f"{file} exists already. Choose another name, or move that file away.")
    settings = _with_lesson(course_file, stem)
    for file, template in files.items():
        text = (TEMPLATES / template).read_text(encoding="utf-8").replace("99", number)
        write_whole(file, text.replace("TITLE", stem[3:].replace("_", " ").capitalize()))
    write_whole(course_file, settings)
    return [*files, course_file]


def _with_lesson(course_file: Path, stem: str) -> str:
    """Return the course file's text with the lesson added, and with its comments kept."""
    text = course_file.read_text(encoding="utf-8-sig") if course_file.exists() else "version = 1\n"
    settings, number = tomlkit.parse(text), stem[:2]
    settings.setdefault("lessons", [name[:2] for name in labkit_settings().lessons or ()])
    settings["lessons"].append(f"{stem}.ipynb")
    about = {"goal": "", "minutes": 60}
    settings.setdefault("about", tomlkit.table(is_super_table=True)).setdefault(number, about)
    settings.setdefault("rubrics", {}).setdefault(f"{number}.6", RUBRIC)
    return tomlkit.dumps(settings)
