"""Work out which site the user means: by an argument, by a variable or by a saved preference."""

import os
from pathlib import Path

from labkit.files.folders import preferences_file

PRACTICE_SITES = ("practice", "practice-ssh")
START_PRACTICE = "Start the practice cluster with: labkit cluster up"


def named_site(site: str | Path | None) -> str | Path | None:
    """The argument, else LABKIT_SITE, else the choice of `labkit site use`, else None."""
    if named := site or os.environ.get("LABKIT_SITE"):
        return named
    if not preferences_file().exists():
        return None
    from labkit.model.preferences import load_preferences  # most users have none to load

    return load_preferences().site


def chosen_site(site: str | Path | None = None) -> str:
    """The site that the user has named, or else `practice`."""
    return str(named_site(site) or PRACTICE_SITES[0])
