"""Where labkit keeps its own files, and where it finds the course's."""

import os
from pathlib import Path
from typing import Literal

import platformdirs


def labkit_home() -> Path:
    """The folder for everything that labkit stores. LABKIT_HOME moves it."""
    chosen = os.environ.get("LABKIT_HOME") or platformdirs.user_data_dir("labkit")
    return Path(chosen).expanduser().resolve()


def sites_folder() -> Path:
    return labkit_home() / "sites"


def course_folder(name: Literal["notebooks", "slurm_templates"]) -> Path:
    """A wheel carries these folders inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
