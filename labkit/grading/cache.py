"""Remember each notebook's results, so that a run resumes and unchanged work is not run again."""

import hashlib
import json
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from labkit.files.folders import PACKAGE
from labkit.files.whole_writes import write_whole
from labkit.grading.answers import Answer
from labkit.grading.course import Course, Lesson
from labkit.grading.judging import Result

# All of labkit that can change a result.
_SOURCES = ("**/*.py",)


def _digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()


class Cache:
    """The folder may be deleted at any time. Points are not in it, so changing them is free."""

    def __init__(self, folder: Path | None, course: Course, sandboxed: bool) -> None:
        self._folder = folder
        sources = [file.read_bytes() for s in _SOURCES for file in sorted(PACKAGE.glob(s))]
        limits = (course.settings.seconds, course.settings.memory, sandboxed)
        shared = _digest(sources, limits, sys.version, version("numpy"), version("numba"))
        self._checks = {
            number: _digest(shared, [added.file.read_bytes() for added in lesson.added])
            for number, lesson in course.lessons.items()
        }

    def key(self, file: str, lesson: Lesson, answers: list[Answer]) -> str:
        """From the answers alone: a notebook that was only run or saved again has not changed."""
        programs = [[[each.code for each in program] for program in a.programs] for a in answers]
        texts = [(answer.text, answer.problem, answer.files) for answer in answers]
        return _digest(self._checks[lesson.number], lesson.number, file, programs, texts)

    def load(self, key: str) -> dict[str, Result] | None:
        if self._folder is None:
            return None
        try:
            stored = json.loads((self._folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None
        return {exercise_id: Result(**result) for exercise_id, result in stored.items()}

    def save(self, key: str, results: dict[str, Result]) -> None:
        if self._folder is not None:
            stored = {exercise_id: asdict(result) for exercise_id, result in results.items()}
            write_whole(self._folder / f"{key}.json", json.dumps(stored))
