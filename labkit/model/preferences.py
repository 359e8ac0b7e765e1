"""One user's own settings, which do not belong in a class's site file. They hold no secret."""

from typing import Literal

import tomli_w
from pydantic import BaseModel

from labkit.files.folders import preferences_file
from labkit.files.toml_files import read_toml
from labkit.files.whole_writes import write_whole


class Preferences(BaseModel, defer_build=True):
    """The keys of preferences.toml."""

    version: Literal[1] = 1
    site: str | None = None  # from `labkit site use`
    users: dict[str, str] = {}  # by host

    def save(self) -> None:
        text = tomli_w.dumps(self.model_dump(exclude_none=True))
        write_whole(preferences_file(), text)


def load_preferences() -> Preferences:
    """The saved preferences, or the defaults if none have been saved."""
    file = preferences_file()
    return read_toml(file, Preferences, "preferences file") if file.exists() else Preferences()
