"""labkit uninstall."""

import shutil

from labkit import practice
from labkit.cli.terminal import reporting_errors, say
from labkit.cluster import connect
from labkit.errors import LabkitError
from labkit.files.folders import labkit_home

# A list of what goes, so that nothing of the student's can go by lying nearby.
_MADE_AGAIN_WHEN_NEEDED = (
    "compiled",
    *(f"practice/{name}" for name in ("programs", "download", "bin", "sbin", "modulefiles", "log")),
)


def uninstall() -> None:
    """Stop the practice cluster, and remove what labkit downloaded or compiled. Your work stays."""
    home = labkit_home()
    with reporting_errors():
        if (home / "practice").exists():
            if practice.status().running and connect("practice").jobs():
                raise LabkitError(
                    "The practice cluster still has jobs of yours. Wait for them, or cancel them "
                    "with: labkit cluster down"
                )
            practice.down()
        for folder in (home / name for name in _MADE_AGAIN_WHEN_NEEDED):
            if folder.exists():
                shutil.rmtree(folder)
    say("Slurm and all else that labkit downloaded or compiled is gone.")
    say("Your lessons are where you keep them.")
    if home.exists():
        say(f"Your sites, job records and files on the practice cluster are still in {home}")
