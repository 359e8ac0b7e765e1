"""Write the handout: a zip with all that a student needs for a course, and no answers."""

from pathlib import Path

import tomli_w

from labkit.course.as_taught import lesson_as_taught, start_page_of
from labkit.course.contents import Course
from labkit.course.editions import notebook_bytes
from labkit.course.loading import COURSE_FILE, START_PAGE
from labkit.course.pictures import pictures_in
from labkit.course.proofreading import refuse_faults
from labkit.errors import BadInput
from labkit.exercises.local_imports import with_helpers
from labkit.files.folders import course_folder, kit_folder, package_files
from labkit.files.zips import whole_zip
from labkit.model.site import load_site, site_file
from labkit.model.site_choice import PRACTICE_SITES, chosen_site

FOLDER = "cluster-course"
END_OF_STUDENTS_MAKEFILE = "# A student's handout has this file only as far as here."
TEMPLATES = Path(__file__).parent / "templates"

# Only these files are copied, so that the instructor's other files in the clone stay private.
_FROM_THE_KIT = (
    "LICENSE",
    "environment.yml",
    "Dockerfile",
    ".dockerignore",
    ".devcontainer/devcontainer.json",
    "compose.yaml",
    "hosting/*.*",
    "lock/*.sh",
    "lock/*.txt",
    "lock/*.yml",
    "pyproject.toml",
    "docs/*.md",
    "docs/images/*.png",
)

Contents = dict[str, Path | bytes]  # a file to copy, or its bytes, by path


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
    """Write the handout's zip to `file`."""
    kit, templates = kit_folder(), course_folder("slurm_templates")
    if not (kit / "Makefile").is_file():
        raise BadInput(
            f"This labkit lacks {kit / 'Makefile'}. Use a clone, or install it with pip."
        )
    files: Contents = {name: source for source, name in package_files()}
    files |= {f.relative_to(kit).as_posix(): f for each in _FROM_THE_KIT for f in kit.glob(each)}
    files |= {f.relative_to(templates.parent).as_posix(): f for f in templates.rglob("*.j2")}
    files |= {f"notebooks/{name}": each for name, each in students_files(course).items()}
    files |= _site_files(site) if site else {}
    makefile = (kit / "Makefile").read_text(encoding="utf-8").partition(END_OF_STUDENTS_MAKEFILE)[0]
    files |= {"Makefile": makefile.encode(), "README.md": TEMPLATES / "handout.md"}
    # The image needs the site's own templates too.
    own = sorted({name.partition("/")[0] for name in (_site_files(site) if site else {})})
    allowed = "".join(f"!{name}\n" for name in own if name != "site.toml")
    files[".dockerignore"] = (kit / ".dockerignore").read_bytes() + allowed.encode()
    with whole_zip(file) as archive:
        # pip needs this folder, even if no lesson has checks.
        archive.mkdir(f"{FOLDER}/notebooks/checks", mode=0o755)
        for name, source in sorted(files.items()):
            if isinstance(source, Path):
                archive.write(source, f"{FOLDER}/{name}")
            else:
                archive.writestr(f"{FOLDER}/{name}", source)
        for entry in archive.infolist():  # on a classroom server, others must be able to read it
            entry.external_attr |= 0o444 << 16


def students_files(course: Course) -> Contents:
    """Gather the handout's notebooks/: the lessons, all that they need, and a course file."""
    refuse_faults(course)
    lessons = {lesson.file.name: lesson_as_taught(lesson) for lesson in course.lessons.values()}
    keys = course.settings.model_dump(include={"version", "seconds", "memory"})
    keys |= {"lessons": list(lessons), "files": list(course.files)}
    keys["about"] = {
        number: each.about.model_dump(exclude_defaults=True)
        for number, each in course.lessons.items()
    }
    keys["exercises"] = sorted({added.file.name for added in course.added if not added.is_secret})
    notebooks = {START_PAGE: start_page_of(course), **lessons}
    sources = [course.start_page, *(lesson.file for lesson in course.lessons.values())]
    return {
        **{name: file for source in sources for name, file in pictures_in(source).items()},
        **_checks_and_files(course),
        **{name: notebook_bytes(notebook) for name, notebook in notebooks.items()},
        COURSE_FILE: tomli_w.dumps(keys).encode(),
    }


def _checks_and_files(course: Course) -> dict[str, Path]:
    """Gather the course's `files`, and all that students need to check their answers."""
    needed = [course.files, *(lesson.check_files() for lesson in course.lessons.values())]
    needed += [with_helpers(added.file) for added in course.added if not added.is_secret]
    secret = {added.file.resolve() for added in course.added if added.is_secret}
    files: dict[str, Path] = {}
    for name, source in (item for group in needed for item in group.items()):
        if source.resolve() in secret or source.resolve().is_relative_to(
            course.solutions.resolve()
        ):
            what = "secret exercises" if source.resolve() in secret else "model answers"
            raise BadInput(
                f"{source} holds {what}, but a check that students get imports it. "
                "Move what they share into a third file."
            )
        if files.setdefault(name, source) != source and (
            files[name].read_bytes() != source.read_bytes()
        ):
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
