"""Copy the lessons into a student's folder."""

from pathlib import Path

from labkit.errors import BadInput
from labkit.exercises.local_imports import with_helpers
from labkit.files.folders import course_folder
from labkit.files.whole_writes import draft_of

START_PAGE = "00_start.ipynb"


def copy_lessons(folder: Path) -> tuple[list[str], list[str]]:
    """Copy the lessons that `folder` lacks. Return the names copied, and those already there."""
    copied, kept = [], []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, source in sorted(_files_for_students().items()):
            target = folder / name
            if target.exists() or target.is_symlink():
                kept.append(name)
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            # Write it whole, because a partial copy would later be kept as the student's work.
            with draft_of(target) as draft:
                draft.write_bytes(source.read_bytes())
            copied.append(name)
    except OSError as error:
        raise BadInput(
            f"Cannot put the lessons in {str(folder)!r}: {error.strerror}. Choose another folder."
        ) from None
    return copied, kept


def _files_for_students() -> dict[str, Path]:
    """List the notebooks, and in a handout the files of the exercises that the instructor added.

    The lessons' checks are not copied. `check_answer` finds them where labkit is installed.
    """
    notebooks = course_folder("notebooks")
    files = {file.name: file for file in notebooks.glob("*.ipynb")}
    for added in notebooks.glob("*.py"):
        files |= with_helpers(added)
    return files
