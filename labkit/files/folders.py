"""Where labkit keeps its own files, and where it finds the course's."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import platformdirs

PACKAGE = Path(__file__).resolve().parent.parent
_IN_THE_PACKAGE = ("**/*.py", "**/*.cu", "**/*.toml", "**/templates/*", "py.typed")


def labkit_home() -> Path:
    """The folder for everything that labkit stores. LABKIT_HOME moves it."""
    chosen = os.environ.get("LABKIT_HOME") or platformdirs.user_data_dir("labkit")
    return Path(chosen).expanduser().resolve()


def preferences_file() -> Path:
    return labkit_home() / "preferences.toml"


def sites_folder() -> Path:
    return labkit_home() / "sites"


def course_folder(name: Literal["notebooks", "slurm_templates"]) -> Path:
    """A wheel carries these folders inside the package; a checkout has them beside it."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def example_sites() -> dict[str, Path]:
    return {file.stem: file for file in sorted(PACKAGE.glob("site_setup/example_sites/*.toml"))}


def package_files() -> Iterator[tuple[Path, str]]:
    """Each of labkit's own files, and its name in a zip."""
    for file in sorted({file for pattern in _IN_THE_PACKAGE for file in PACKAGE.glob(pattern)}):
        yield file, f"labkit/{file.relative_to(PACKAGE).as_posix()}"
