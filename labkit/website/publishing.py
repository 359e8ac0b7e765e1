"""Build the website in a temporary folder, and put it in its place only when it is whole."""

import importlib.util
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from labkit.course.contents import Course
from labkit.course.handout import students_files
from labkit.course.loading import START_PAGE
from labkit.course.trial_run import lay_out
from labkit.errors import BadInput, LabkitError
from labkit.files.whole_writes import reporting_failure
from labkit.website.nameless_computer import record_lessons
from labkit.website.sphinx_sources import write_sources

MARKER = ".labkit-website"  # only a folder with this file in it is ever replaced
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def publish(course: Course, out: Path, title: str, quick: bool) -> None:
    """Write the course's website to the folder `out`."""
    if out.exists() and not (out / MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise BadInput(f"{out} is not empty, and labkit did not make it. Choose a new folder.")
    browser, files = _require_tools(), students_files(course)
    names = [START_PAGE, *(lesson.file.name for lesson in course.lessons.values())]
    with tempfile.TemporaryDirectory() as temporary:
        home, sources, built = (Path(temporary, name) for name in ("home", "sources", "built"))
        lay_out(files, home / "my-lessons")
        recorded = record_lessons(home, names, browser, quick)
        lay_out(files, sources)
        write_sources(sources, {name: recorded / name for name in names}, title)
        _run_sphinx(sources, built)
        (built / MARKER).touch()
        with reporting_failure(out):
            if out.exists():
                shutil.rmtree(out)
            shutil.copytree(built, out)


def _require_tools() -> str:
    """Return the path of a browser. Say what is missing now, and not after the lessons have run."""
    if not all(map(importlib.util.find_spec, ("myst_nb", "furo", "playwright"))):
        raise LabkitError(
            "The website needs more Python packages. Get them with: "
            f"{shlex.quote(sys.executable)} -m pip install myst-nb furo playwright"
        )
    for name in BROWSERS:
        if found := shutil.which(name):
            return found
    raise LabkitError(
        "The pictures of widgets are taken in Chromium, which is not installed. Get it with: "
        "sudo apt install chromium"
    )


def _run_sphinx(sources: Path, built: Path) -> None:
    """Sphinx's own working files hold this computer's paths, so they stay among the sources."""
    command = [sys.executable, "-m", "sphinx", "--quiet", "--doctree-dir", ".doctrees", "."]
    ended = subprocess.run([*command, built], cwd=sources, capture_output=True, text=True)
    print(ended.stderr.replace(f"{sources}/", ""), end="", file=sys.stderr)
    if ended.returncode:
        raise LabkitError("Sphinx could not build the pages. Its message is above.")
