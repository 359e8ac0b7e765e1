"""Copy the lessons into a student's folder."""

from pathlib import Path

from labkit.errors import BadInput
from labkit.files.folders import course_folder
from labkit.files.whole_writes import draft_of

START_PAGE = "00_start.ipynb"


def copy_lessons(folder: Path) -> tuple[list[str], list[str]]:
    """Copy the lessons that `folder` lacks. Returns the names copied and the names kept."""
    copied, kept = [], []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A handout has the checks of the instructor's own exercises there too.
        files = course_folder("notebooks").iterdir()
        for lesson in sorted(file for file in files if file.suffix in (".ipynb", ".py")):
            target = folder / lesson.name
            if target.exists() or target.is_symlink():
                kept.append(lesson.name)
                continue
            with draft_of(target) as draft:  # or a cut-off copy would pass for the student's work
                draft.write_bytes(lesson.read_bytes())
            copied.append(lesson.name)
    except OSError as error:
        raise BadInput(
            f"Cannot put the lessons in {str(folder)!r}: {error.strerror}. Choose another folder."
        ) from None
    return copied, kept
