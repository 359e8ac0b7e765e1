"""Write the handout: a zip with all that a student needs for a course, and no answers."""

import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import tomli_w

from labkit.course.answers.cells import cells_of, read_notebook
from labkit.course.answers.search import find_answers
from labkit.course.contents import AddedExercise, Course, Lesson
from labkit.course.loading import COURSE_FILE
from labkit.course.program_cells import written_program
from labkit.course.student_copies import START_PAGE
from labkit.errors import BadInput
from labkit.exercises.local_imports import with_helpers
from labkit.exercises.programs.program_source import is_attempt
from labkit.files.folders import PACKAGE, course_folder, package_files
from labkit.files.zips import whole_zip
from labkit.model.site import load_site, site_file
from labkit.model.site_choice import PRACTICE_SITES, chosen_site
from labkit.text import format_points

FOLDER = "cluster-course"
END_OF_STUDENTS_MAKEFILE = "# A student's handout has this file only as far as here."
TEMPLATES = Path(__file__).parent / "templates"

# Only these files are copied, so that the instructor's other files in the clone stay private.
_FROM_CHECKOUT = (
    "LICENSE",
    "environment.yml",
    "lock/*.txt",
    "lock/*.yml",
    "pyproject.toml",
    "slurm_templates/**/*.j2",
    "docs/*.md",
    "docs/images/*.png",
)


def site_to_hand_out(site: str | None, course: Course) -> Path | None:
    """Choose the site file for the handout, or return None for the practice cluster."""
    if not site and (named := course.settings.site):
        beside = course.file.parent / named
        site = str(beside) if beside.is_file() else named
    if (choice := chosen_site(site)) in PRACTICE_SITES:
        return None
    load_site(choice)  # report a mistake in it now, before a whole class meets it
    return site_file(choice)


def write_handout(file: Path, course: Course, site: Path | None) -> None:
    """Write the handout's zip to `file`. This works only in a clone of labkit."""
    checkout = PACKAGE.parent
    if not (checkout / "Makefile").is_file() or not (checkout / "environment.yml").is_file():
        raise BadInput("A handout is made from a clone of labkit. Run `make handout` in one.")
    _refuse_shared_program_names(course)
    files = {name: source for source, name in package_files()}
    for source in (found for pattern in _FROM_CHECKOUT for found in checkout.glob(pattern)):
        files[source.relative_to(checkout).as_posix()] = source
    files["README.md"] = TEMPLATES / "handout.md"
    if site:
        files |= _site_files(site)
    files |= {f"notebooks/{name}": source for name, source in _students_checks(course).items()}
    makefile = (checkout / "Makefile").read_text(encoding="utf-8")
    texts = {"Makefile": makefile.partition(END_OF_STUDENTS_MAKEFILE)[0]}
    start = course_folder("notebooks") / START_PAGE
    texts[f"notebooks/{start.name}"] = _notebook_text(_without_outputs(start))
    for lesson in course.lessons.values():
        texts[f"notebooks/{lesson.file.name}"] = _notebook_text(lesson_as_taught(lesson))
    lessons = [lesson.file.name for lesson in course.lessons.values()]
    keys = course.settings.model_dump(include={"version", "seconds", "memory"})
    texts[f"notebooks/{COURSE_FILE}"] = tomli_w.dumps(keys | {"lessons": lessons})
    with whole_zip(file) as archive:
        # pip needs this folder, even if no lesson has checks.
        archive.mkdir(f"{FOLDER}/notebooks/checks", mode=0o755)
        for name, source in sorted(files.items()):
            archive.write(source, f"{FOLDER}/{name}")
        for name, text in texts.items():
            archive.writestr(f"{FOLDER}/{name}", text)


def _students_checks(course: Course) -> dict[str, Path]:
    """Gather the files that students need to check their answers, by their paths in notebooks/."""
    needed = [lesson.check_files() for lesson in course.lessons.values()]
    needed += [with_helpers(added.file) for added in course.added if not added.is_secret]
    secret = {added.file.resolve() for added in course.added if added.is_secret}
    files: dict[str, Path] = {}
    for name, source in (item for group in needed for item in group.items()):
        if source.resolve() in secret:
            raise BadInput(
                f"{source} holds secret exercises, but a check that students get imports it. "
                "Move what they share into a third file."
            )
        if files.setdefault(name, source).read_bytes() != source.read_bytes():
            raise BadInput(
                f"{files[name]} and {source} would have the same name in the handout. "
                "Rename yours, and change the lines that import it."
            )
    return files


def _site_files(site: Path) -> dict[str, Path]:
    """List the site file and its own job templates, by their paths in the handout."""
    files = {"site.toml": site}
    if folder := load_site(site).templates:
        if not Path(folder).resolve().is_relative_to(site.resolve().parent):
            raise BadInput(f"Students need the templates too. Move {folder} beside {site}.")
        for template in Path(folder).resolve().rglob("*.j2"):
            files[template.relative_to(site.resolve().parent).as_posix()] = template
    return files


def _notebook_text(notebook: dict[str, Any]) -> str:
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _without_outputs(file: Path) -> dict[str, Any]:
    notebook: dict[str, Any] = json.loads(file.read_bytes())
    notebook.setdefault("metadata", {}).pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def lesson_as_taught(lesson: Lesson) -> dict[str, Any]:
    """Return a lesson's notebook as students get it.

    It has no outputs, each exercise's heading shows its points, and the added exercises come before
    the last cell, which is the summary.
    """
    _refuse_answers(lesson)
    notebook = _without_outputs(lesson.file)
    cells = notebook["cells"]
    cells[-1:-1] = [cell for added in lesson.added for cell in _cells_of(added, lesson)]
    worth = {e.id: f"{format_points(e.points)} point{'s' * (e.points != 1)}" for e in lesson.marked}

    def with_points(heading: re.Match[str]) -> str:
        return f"{heading[0]} ({worth.get(heading[1], 'for practice, not marked')})"

    for cell in cells:
        if cell["cell_type"] == "markdown":
            cell["source"] = re.sub(
                r"(?m)^### Exercise (\S+)$", with_points, "".join(cell["source"])
            )
    return notebook


def _refuse_answers(lesson: Lesson) -> None:
    notebook = read_notebook(lesson.file.read_bytes())
    for exercise in (each for each in lesson.exercises if each.kind == "program"):
        if is_attempt(written_program(notebook.cells, exercise) or b"", exercise):
            raise BadInput(
                f"{lesson.file} holds an answer to {exercise.id}: its `%%writefile {exercise.name}`"
                " is not the exercise's `starter`. Keep a copy elsewhere, and put the starter back."
            )
    answers = (each for each in find_answers(notebook, lesson) if each.exercise.kind != "program")
    if given := [answer.exercise.id for answer in answers if answer.text]:
        raise BadInput(
            f"{lesson.file} holds an answer to {', '.join(given)}. Keep a copy elsewhere, and put "
            "the blanks back, as `git restore notebooks` does."
        )


def _refuse_shared_program_names(course: Course) -> None:
    """A student keeps all lessons in one folder, so another lesson must not write the same file."""
    programs = [each for each in course.exercises.values() if each.kind == "program"]
    for program, lesson in product(programs, course.lessons.values()):
        is_asked = any(each.name.lower() == program.name.lower() for each in lesson.exercises)
        is_written = written_program(cells_of(lesson.file), program) is not None
        if lesson.number != program.id[:2] and (is_asked or is_written):
            raise BadInput(
                f"Exercise {program.id} and lesson {lesson.number} both write {program.name}, so "
                "one would overwrite a student's work on the other. Rename the exercise's file."
            )


def _cells_of(added: AddedExercise, lesson: Lesson) -> Iterator[dict[str, Any]]:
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
    code: dict[str, Any] = {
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
