"""Where labkit keeps its own files, and where it finds the course's."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import platformdirs

PACKAGE = Path(__file__).resolve().parent.parent
ONLY_SHOWN = ".only-shown"  # in a folder with this file, %%laptop skips its cell, and says why
_IN_THE_PACKAGE = ("**/*.py", "**/*.cu", "**/*.toml", "**/templates/*", "py.typed")
_ONLY_IN_A_WHEEL = ("kit", "notebooks", "slurm_templates")


def labkit_home() -> Path:
    """The folder for everything that labkit stores. LABKIT_HOME moves it."""
    chosen = os.environ.get("LABKIT_HOME") or platformdirs.user_data_dir("labkit")
    return Path(chosen).expanduser().resolve()


def preferences_file() -> Path:
    """The file that holds the user's default site and user names."""
    return labkit_home() / "preferences.toml"


def sites_folder() -> Path:
    """The folder of the site files that are known by name, such as `practice`."""
    return labkit_home() / "sites"


def course_folder(name: Literal["notebooks", "slurm_templates"]) -> Path:
    """One of the course's folders: inside the package in a wheel, and beside it in a clone."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def kit_folder() -> Path:
    """The folder with the Makefile and the manual: a clone, or their copy inside a wheel."""
    return PACKAGE / "kit" if (PACKAGE / "kit").is_dir() else PACKAGE.parent


def example_sites() -> dict[str, Path]:
    """The example site files that come with labkit, by name."""
    return {file.stem: file for file in sorted(PACKAGE.glob("site_setup/example_sites/*.toml"))}


def package_files() -> Iterator[tuple[Path, str]]:
    """Each of labkit's own files, and its name in a zip."""
    for file in sorted({file for pattern in _IN_THE_PACKAGE for file in PACKAGE.glob(pattern)}):
        if (name := file.relative_to(PACKAGE)).parts[0] not in _ONLY_IN_A_WHEEL:
            yield file, f"labkit/{name.as_posix()}"
