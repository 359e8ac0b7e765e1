"""Write an autograder's zip for Gradescope, and grade one submission inside it.

The zip's `run_autograder` script runs this file as `python -m labkit.grading.gradescope`.
"""

import json
import os
import re
import sys
import zipfile
from importlib.metadata import requires
from pathlib import Path
from typing import Any

import tomli_w

from labkit.course.contents import Course
from labkit.course.data_files import with_data
from labkit.course.loading import load_course
from labkit.exercises.exercise_files import CHECKS_FOLDER
from labkit.files.folders import course_folder, package_files
from labkit.files.whole_writes import write_whole
from labkit.files.zips import whole_zip
from labkit.grading.marks.scores import Line, Record
from labkit.grading.one_student import grade_folder
from labkit.text import printable

TEMPLATES = Path(__file__).parent / "templates"
# The Debian packages that each kind of exercise needs.
_PACKAGES = {"program": ("gcc", "g++", "make"), "script": ("openssh-client", "tcl")}

_ONLY_FOR_JUPYTER = re.compile(r"ipykernel|ipywidgets|jupyterlab|nbclient|papermill|.*extra ==")


def write_autograder(file: Path, course: Course, only: list[str]) -> None:
    """Write the autograder's zip. It grades the lessons in `only`, or all if that is empty."""
    settings, course_files = _packed(course)
    files = {name: source for source, name in package_files()} | course_files
    needed = [line for line in requires("labkit") or [] if not _ONLY_FOR_JUPYTER.match(line)]
    with whole_zip(file) as archive:
        for name in ("setup.sh", "run_autograder"):
            script = zipfile.ZipInfo(name)
            script.external_attr = 0o100755 << 16
            archive.writestr(script, (TEMPLATES / name).read_bytes())
        archive.writestr("course.toml", tomli_w.dumps(settings))
        archive.writestr("lessons.txt", "\n".join(only))
        archive.writestr("requirements.txt", "\n".join([*needed, "ipython"]) + "\n")
        archive.writestr("notebooks/course.toml", "version = 1\n")  # no lesson is labkit's own here
        kinds = {each.kind for each in course.exercises.values()}
        packages = [name for kind, names in _PACKAGES.items() if kind in kinds for name in names]
        archive.writestr("apt-packages.txt", "".join(f"{name}\n" for name in packages))
        for name, source in files.items():
            archive.write(source, name)


def _packed(course: Course) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the keys of the zip's course file, and the files that it needs, by name in the zip.

    Each folder of lessons and each file of exercises gets a folder, so that their helpers cannot
    clash. They are all outside labkit/, because students' answers can read that.
    """
    files, notebooks, exercises = {}, [], []
    homes = list(dict.fromkeys(lesson.checks.parent for lesson in course.lessons.values()))
    for lesson in course.lessons.values():
        folder = f"lessons/{homes.index(lesson.checks.parent)}"
        notebooks.append(f"{folder}/{lesson.file.name}")
        files[notebooks[-1]] = lesson.file
        checks = with_data(lesson.checks) if lesson.checks.is_file() else {}
        files |= {f"{folder}/{CHECKS_FOLDER}/{name}": each for name, each in checks.items()}
    # They go beside the instructor's own lessons, where a check may look for them.
    own = next((n for n, home in enumerate(homes) if home.parent != course_folder("notebooks")), 0)
    beside = {f"lessons/{own}/{name}": source for name, source in course.files.items()}
    for place, file in enumerate(dict.fromkeys(added.file for added in course.added)):
        folder = f"exercises/{place}"
        exercises.append(f"{folder}/{file.name}")
        files |= {f"{folder}/{name}": source for name, source in with_data(file).items()}
    kept = course.settings.model_dump(include={"version", "points", "drop", "seconds", "memory"})
    keys = {"lessons": notebooks, "exercises": exercises, "files": list(beside)}
    return kept | keys, files | beside


def grade_submission(root: Path) -> dict[str, Any]:
    """Grade the submission in Gradescope's folder `root`, and return its results.json.

    This uses no sandbox. Gradescope's container is one already, and allows no other inside it.
    """
    course = load_course(root / "source/course.toml")
    only = (root / "source/lessons.txt").read_text().split()
    record = grade_folder(root / "submission", course, only)
    lines = [line for score in record.scores.values() for line in score.lines]
    return {
        "score": sum(score.points for score in record.scores.values()),
        "output": printable(_summary(record)),
        "output_format": "text",
        "test_output_format": "text",
        "tests": [_test(line) for line in lines],
    }


def _summary(record: Record) -> str:
    said = [f"Graded {score.work.file}." for score in record.scores.values() if score.work]
    for upload in record.ungraded:
        said.append(f"Not graded: {upload.parts[-1]}. {upload.problem.partition('. ')[0]}.")
    if not record.scores:
        said.append(
            "Nothing was graded, so this is not your mark. Upload the lesson's .ipynb file."
        )
    return "\n".join(said)


def _test(line: Line) -> dict[str, Any]:
    """Describe one exercise as a test in Gradescope's format. What a person marks gets no score."""
    test = {"name": f"Exercise {line.exercise.id}: {line.exercise.name}"}
    if line.exercise.kind == "prose":
        said = (
            f"Your instructor marks this one.\n\n{line.text}" if line.text else line.result.message
        )
        return test | {"output": printable(said)}
    if line.result.outcome == "not checked":
        said = f"This was not checked, so ask your instructor to mark it. {line.result.message}"
        return test | {"output": printable(said)}
    passed = line.result.outcome == "passed"
    hint = "" if passed or not line.exercise.hint else f"\n\nHint: {line.exercise.hint}"
    return test | {
        "score": line.points,
        "max_score": line.exercise.points,
        "status": "passed" if passed else "failed",
        "output": printable(line.result.message + hint),
    }


if __name__ == "__main__":
    # The container is thrown away, so scripts may run even where nothing can confine them.
    os.environ["LABKIT_THROWAWAY_COMPUTER"] = "1"
    folder = Path(sys.argv[1])
    write_whole(folder / "results/results.json", json.dumps(grade_submission(folder), indent=1))
