"""labkit uninstall."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from labkit import practice
from labkit.cli.terminal import reporting_errors, say
from labkit.errors import LabkitError
from labkit.files.folders import labkit_home
from labkit.practice.control import may_have_jobs
from labkit.practice.state import is_labkits, practice_folder

# A list of what goes, so that nothing of the student's can go by lying nearby.
_MADE_AGAIN_WHEN_NEEDED = ("programs", "download", "bin", "sbin", "modulefiles", "log")


def uninstall() -> None:
    """Stop the practice cluster, and remove what labkit downloaded or compiled. Your work stays."""
    home = labkit_home()
    with reporting_errors():
        if is_labkits(practice_folder()):
            if may_have_jobs():
                raise LabkitError(
                    "The practice cluster still has jobs of yours, or cannot say whether it has. "
                    "To see them: labkit cluster up, then labkit jobs. To cancel them all: "
                    "labkit cluster down"
                )
            practice.down()
            for name in _MADE_AGAIN_WHEN_NEEDED:
                _remove(practice_folder() / name)
        for folder in _compiled_by_labkit(home / "compiled"):
            _remove(folder)
            with suppress(OSError):  # it has more, perhaps of the user's own
                folder.parent.rmdir()
    say("Slurm and all else that labkit downloaded or compiled is gone.")
    say("Your lessons are where you keep them.")
    if home.exists():
        say(f"Your sites, job records and files on the practice cluster are still in {home}")


def _compiled_by_labkit(folder: Path) -> Iterator[Path]:
    """labkit's folders there are named by a digest, and hold nothing but numba's files."""
    for each in sorted(folder.glob("*")):
        files = (file for file in each.rglob("*") if file.is_file())
        is_named_so = each.is_dir() and re.fullmatch("[0-9a-f]{16}", each.name)
        if is_named_so and all({".nbi", ".nbc"} & {*file.suffixes} for file in files):
            yield each


def _remove(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        shutil.rmtree(folder)
