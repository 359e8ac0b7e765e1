"""Every lesson as a student first runs it, and on a machine that lacks its tools."""

import shlex
import sys
from pathlib import Path

from tests import course
from tests.lessons import each_lesson, run
from tests.sites import like_practice


@each_lesson
def test_untouched(lesson, local, folder, screen):
    notebook = run(lesson, local, folder, answered=False)
    assert course.outcomes(notebook) == dict.fromkeys(course.exercises_of(lesson), "not yet")
    assert course.unexpected_failures(notebook) == []
    assert len(course.faults(lesson, notebook)) == len(course.exercises_of(lesson))


def notes_on_a_site(number, folder, *setup):
    """What a lesson skips there. All of its exercises must still pass."""
    lesson, site = course.LESSONS[number], like_practice("practice", setup=setup)
    notebook = course.run_lesson(
        lesson, folder.parent / lesson.name, folder, answered=True, quick=True, site=site
    )
    assert course.faults(lesson, notebook) == []
    return "\n".join(course.skipped(notebook))


def test_lesson_09_with_no_compiler_cmake_module_or_screen(local, folder, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    (few := tmp_path / "few").mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("gcc", "g++", "cmake", "nvcc"):
            (few / program.name).symlink_to(program)
    path = shlex.quote(":".join([*local.site.path, str(few)]))
    notes = notes_on_a_site(9, folder, f"export PATH={path}", "unset -f module")
    for words in ("no module command", "no gcc", "CMake or make", "nvcc or g++", "DISPLAY is not"):
        assert words in notes


def test_lesson_11_with_no_pytorch(local, folder):
    without_packages = f'python() {{ {shlex.quote(sys.executable)} -S "$@"; }}'
    assert "make torch" in notes_on_a_site(11, folder, without_packages)
