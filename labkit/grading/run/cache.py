"""Store each notebook's results, so that a stopped run resumes and unchanged work is skipped."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from labkit.course.answers.search import Answer
from labkit.course.contents import Course, Lesson
from labkit.course.data_files import files_in, with_data
from labkit.files.folders import PACKAGE, course_folder
from labkit.files.whole_writes import write_whole
from labkit.grading.run.result import Result
from labkit.grading.run.sandbox import PROGRAM_FOLDERS

_NOT_DATA = (".ipynb", ".py", ".toml", ".zip")  # lessons, code, the course file and submissions


def _digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()


def _contents(files: Iterable[Path]) -> list[tuple[str, str]]:
    return [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]


def _labkit_files() -> list[Path]:
    """List labkit's code and data. A check or an answer may use any of it."""
    return [*files_in(PACKAGE), *files_in(course_folder("slurm_templates"))]


def _files_behind(lesson: Lesson) -> list[Path]:
    """List the course's files that a lesson's checks may use, data in checks/ included."""
    added = [file for each in lesson.added for file in with_data(each.file).values()]
    return [*files_in(lesson.checks.parent), *added]


def _beside_added(lesson: Lesson) -> list[tuple[str, int, int]]:
    """List the name, size and time of each file that may be data for an added exercise.

    A check may put such a file's name together, so `with_data` cannot find them all.
    """
    files = (file for added in lesson.added for file in added.file.parent.glob("[!.]*"))
    data = sorted({file for file in files if file.suffix not in _NOT_DATA and file.is_file()})
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in data]


def _installed_packages() -> list[str]:
    """List every installed package with its version, since an answer may import any of them.

    Names such as numpy-2.3.1.dist-info say both, and are much faster to read than their contents.
    """
    return sorted({info.name for folder in sys.path for info in Path(folder).glob("*-*-info")})


class Cache:
    """The results of earlier runs, in a folder that may be deleted at any time.

    A key covers everything that can change a result. Points cannot, so changing them in the course
    file runs nothing again. With no folder, nothing is stored.
    """

    def __init__(self, folder: Path | None, course: Course, sandboxed: bool) -> None:
        self._folder = folder
        limits = (course.settings.seconds, course.settings.memory, sandboxed)
        files = _contents([*_labkit_files(), *course.files.values()]), list(course.files)
        shared = _digest(files, limits, sys.version, _installed_packages())
        # Installing, removing or upgrading a compiler changes the time of its folder.
        self._tools = [each.stat().st_mtime_ns for each in PROGRAM_FOLDERS if each.is_dir()]
        self._checks = {
            number: _digest(shared, _contents(_files_behind(lesson)), _beside_added(lesson))
            for number, lesson in course.lessons.items()
        }

    def key(self, file: str, lesson: Lesson, answers: list[Answer]) -> str:
        """Return the key for one lesson's answers in one file.

        Other cells count only if they can affect an answer, so saving again rarely changes it.
        """
        programs = [[[each.code for each in program] for program in a.programs] for a in answers]
        texts = [(a.text, a.problem, a.files, a.hearing) for a in answers]
        return _digest(self._checks[lesson.number], lesson.number, file, programs, texts)

    def program_key(self, file: str, lesson: Lesson, exercise_id: str, content: bytes) -> str:
        """Return the key for one program. Each has its own, since they are slow to check."""
        return _digest(self._checks[lesson.number], self._tools, file, exercise_id, content)

    def load(self, key: str) -> dict[str, Result] | None:
        """Return the stored results by exercise id, or None if there are none."""
        if self._folder is None:
            return None
        try:
            stored = json.loads((self._folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None
        return {exercise_id: Result(**result) for exercise_id, result in stored.items()}

    def save(self, key: str, results: dict[str, Result]) -> None:
        """Store the results of one lesson's answers."""
        if self._folder is not None:
            stored = {exercise_id: asdict(result) for exercise_id, result in results.items()}
            write_whole(self._folder / f"{key}.json", json.dumps(stored))
