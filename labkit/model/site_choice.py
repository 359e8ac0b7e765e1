"""Work out which site the user means: by an argument, a variable, a preference or a file."""

import os
from pathlib import Path

from labkit.files.folders import preferences_file

PRACTICE_SITES = ("practice", "practice-ssh")
START_PRACTICE = "Start the practice cluster with: labkit cluster up"
OTHER_WAYS = (
    "To run the whole course in a container instead, install Docker or Podman, and in the course's "
    "folder type: docker compose up --build (see docs/container.md).\n"
    "Or use a real cluster: get a site file from your instructor and pass it with --site."
)


def named_site(site: str | Path | None, lessons: Path = Path()) -> str | Path | None:
    """The argument, else LABKIT_SITE, else the choice of `labkit site use`, else the course's."""
    return site or os.environ.get("LABKIT_SITE") or _preferred() or _of_the_course(lessons)


def _preferred() -> str | None:
    if not preferences_file().exists():
        return None
    from labkit.model.preferences import load_preferences  # most users have none to load

    return load_preferences().site


def _of_the_course(folder: Path) -> Path | None:
    """The site.toml in a folder of lessons, or beside that folder, where a handout has it."""
    files = (place / "site.toml" for place in (folder.resolve(), folder.resolve().parent))
    found = next(filter(os.path.isfile, files), None)
    return found if found and any(folder.glob("[0-9][0-9]_*.ipynb")) else None


def chosen_site(site: str | Path | None = None) -> str:
    """The site that the user has named, or else `practice`."""
    return str(named_site(site) or PRACTICE_SITES[0])
