"""The commands for writing a course: `labkit new-course`, `new-lesson`, `course` and `website`."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from labkit import practice
from labkit.cli.grading import CourseOption, LessonOption
from labkit.cli.terminal import SiteOption, reporting_errors, say
from labkit.course.contents import Course
from labkit.course.handout import site_to_hand_out, students_files
from labkit.course.loading import COURSE_FILE, START_PAGE, has_labkits_checks, load_course
from labkit.course.model_answers import read_model_answers
from labkit.course.proofreading import omissions
from labkit.course.scaffolding import start_course, start_lesson
from labkit.files.whole_writes import reporting_failure
from labkit.model.site_choice import PRACTICE_SITES, chosen_site
from labkit.text import printable

BUILT = Path("build/course")
WEBSITE = Path("build/site")
TITLE = "A first course in cluster computing"


def new_course(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the course.")],
) -> None:
    """Start a course of your own, from a small example with a C and MPI assignment."""
    with reporting_errors():
        start_course(folder.expanduser())
    print(printable(f"The example course is in {folder}. Start at its {COURSE_FILE}."))
    print("In that folder, `labkit course` proves it and `labkit lab .` opens it for editing.")


def new_lesson(
    name: Annotated[str, typer.Argument(help="Its number and topic, as in 21_sorting.")],
    course: CourseOption = None,
) -> None:
    """Add a lesson to your course, with an example of each kind of exercise."""
    with reporting_errors():
        written = start_lesson(name, (course or Path(COURSE_FILE)).expanduser())
    print(printable("\n".join(f"Wrote {file}" for file in written)))
    print(f"Edit them, and then prove the lesson: labkit course --lesson {name[:2]}")


def prove_course(
    lesson: LessonOption = None,
    course: CourseOption = None,
    site: SiteOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the answered notebooks.")
    ] = BUILT,
) -> None:
    """Run the course's lessons with your model answers, and grade them."""
    prove(lesson or [], course, site, out, {})


def website(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the pages.")] = WEBSITE,
    course: CourseOption = None,
    title: Annotated[str, typer.Option(help="The course's name, on every page.")] = TITLE,
    quick: Annotated[bool, typer.Option("--quick", help="Run the lessons' shorter sizes.")] = False,
) -> None:
    """Run the lessons with no answers, and write them and the manual as a static website."""
    from labkit.website.publishing import publish  # papermill is slow to load

    with reporting_errors():
        loaded = load_course(course and course.expanduser())
        for warning in omissions(loaded):
            say(f"Note: {warning}")
        publish(loaded, out.expanduser(), title, quick)
    print(printable(f"The website is in {out}. Open {out / 'index.html'} in a browser."))


def prove(
    names: list[str], file: Path | None, site: str | None, out: Path, more: Mapping[str, str]
) -> None:
    """Prove the lessons with these names, or all. `more` has the answers to labkit's own."""
    from labkit.grading.proving import try_notebook  # papermill is slow to load

    is_sound = True
    with reporting_errors():
        course = load_course(file and file.expanduser())
        has_start = not names or any(name.strip("0") == "" for name in names)
        numbers = course.numbers_of(name for name in names if name.strip("0"))
        chosen = [START_PAGE] * has_start
        chosen += [course.lessons[n].file.name for n in (numbers if names else course.lessons)]
        ours = {key for key, lesson in course.lessons.items() if has_labkits_checks(lesson)}
        answers = {key: text for key, text in more.items() if key[:2] in ours}
        files, answers = students_files(course), answers | read_model_answers(course)
        for warning in omissions(course):
            say(f"Note: {warning}")
        with _on_the_site(site, course):
            for name in chosen:
                with reporting_failure(result := out.expanduser() / name):
                    result.parent.mkdir(parents=True, exist_ok=True)
                began = time.monotonic()
                trial = try_notebook(name, files, course, answers, result.resolve())
                is_sound &= not trial.faults
                verdict = f"{time.monotonic() - began:.0f} s  {'FAILED' if trial.faults else 'ok'}"
                lines = [f"{result}  {verdict}", *trial.faults, *trial.notes]
                print(printable("\n    ".join(lines)), flush=True)
    raise typer.Exit(0 if is_sound else 1)


@contextmanager
def _on_the_site(site: str | None, course: Course) -> Iterator[None]:
    """Have the lessons use the course's site. If that is the practice cluster, run it meanwhile."""
    file = site_to_hand_out(site, course)
    choice = str(file.resolve()) if file else chosen_site(site or course.settings.site)
    os.environ["LABKIT_SITE"] = choice
    ours_to_stop = choice in PRACTICE_SITES and not practice.status().running
    try:
        if choice in PRACTICE_SITES:
            practice.up(say)
        yield
    finally:
        if ours_to_stop and practice.status().running:
            practice.down()
