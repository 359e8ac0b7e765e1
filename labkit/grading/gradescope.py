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
from labkit.exercises.exercise_files import CHECKS_FOLDER, checks_file_of
from labkit.files.folders import package_files
from labkit.files.whole_writes import write_whole
from labkit.files.zips import whole_zip
from labkit.grading.intake.submitted_files import list_files
from labkit.grading.marks.scores import Line, Record, score_class
from labkit.grading.marks.students import Student
from labkit.grading.run.cache import Cache
from labkit.grading.run.judging import ready_judge
from labkit.grading.run.program_results import with_programs
from labkit.grading.run.uploads import grade_files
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
        kinds = {each.kind for each in course.exercises.values()}
        packages = [name for kind, names in _PACKAGES.items() if kind in kinds for name in names]
        archive.writestr("apt-packages.txt", "".join(f"{name}\n" for name in packages))
        for name, source in files.items():
            archive.write(source, name)


def _packed(course: Course) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the keys of the zip's course file, and the files that it needs, by name in the zip.

    Each lesson and each file of exercises gets a folder, so that their helpers cannot clash. They
    are all outside labkit/, because students' answers can read that.
    """
    files, notebooks, exercises = {}, [], []
    for lesson in course.lessons.values():
        folder = f"lessons/{lesson.number}"
        notebooks.append(f"{folder}/{lesson.file.name}")
        files[notebooks[-1]] = lesson.file
        if (checks := checks_file_of(lesson.file)).is_file():
            files |= {
                f"{folder}/{CHECKS_FOLDER}/{name}": each for name, each in with_data(checks).items()
            }
    for place, file in enumerate(dict.fromkeys(added.file for added in course.added)):
        folder = f"exercises/{place}"
        exercises.append(f"{folder}/{file.name}")
        files |= {f"{folder}/{name}": source for name, source in with_data(file).items()}
    kept = course.settings.model_dump(exclude={"site", "secret_exercises"})
    return kept | {"lessons": notebooks, "exercises": exercises}, files


def grade_submission(root: Path) -> dict[str, Any]:
    """Grade the submission in Gradescope's folder `root`, and return its results.json.

    This uses no sandbox. Gradescope's container is one already, and allows no other inside it.
    """
    course = load_course(root / "source/course.toml")
    only = (root / "source/lessons.txt").read_text().split()
    files = list_files(root / "submission", root / "results")
    judge, cache = ready_judge(course, [], sandboxed=False), Cache(None, course, sandboxed=False)
    uploads = list(grade_files(files, course, only, judge, cache, workers=1))
    students = with_programs({Student("student"): uploads}, judge.sandbox, cache, workers=1)
    [record] = score_class(students, {}, course, only)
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
