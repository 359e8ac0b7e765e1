"""Copy the installed course into a student's folder, and keep the copies up to date.

Each file is replaced whole, and only after the earlier one has been saved. So an update can be
stopped at any point, and run again.
"""

import hashlib
import json
import shutil
import time
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from labkit.course.answers.cells import read_notebook
from labkit.course.as_taught import blank_copy, has_true_record, with_record
from labkit.course.editions import (
    EARLIER,
    VERSION,
    Json,
    given_in,
    is_current_format,
    notebook_bytes,
)
from labkit.course.listed_files import listed_files
from labkit.course.loading import labkit_course_file, labkit_settings
from labkit.course.notebook_merge import Merged, merge
from labkit.course.pictures import installed_pictures
from labkit.errors import BadInput
from labkit.exercises.local_imports import with_helpers
from labkit.files.folders import course_folder
from labkit.files.whole_writes import draft_of
from labkit.text import counted

GIVEN_FILES = ".labkit-files.json"  # a checksum of each file, other than a lesson, as it was given

# Which of the student's files may be replaced: none, those with no work in them, or all.
Reach = Literal["none", "untouched", "all"]


@dataclass(frozen=True)
class Change:
    """What happened to one file in the student's folder."""

    name: str
    outcome: Literal["copied", "current", "updated", "waiting", "left alone"]
    details: str = ""


def bring_up_to_date(folder: Path, reach: Reach) -> Iterator[Change]:
    """Copy what `folder` lacks, and update what `reach` allows. Yield what became of each file."""
    installed, settings = course_folder("notebooks"), labkit_settings()
    files = listed_files(settings.files, labkit_course_file(), [])
    # The lessons' own checks are not copied. `check_answer` finds them where labkit is installed.
    checks = {
        n: f for each in settings.exercises for n, f in with_helpers(installed / each).items()
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for source in sorted(installed.glob("*.ipynb")):
            if source.name not in files:
                yield _lesson(source, folder, reach)
        given = _given_files(folder)
        for name, source in sorted((checks | files).items()):
            yield _file(name, source, folder, reach, given if name in files else None)
        for name, source in installed_pictures().items():
            if name not in files:  # a picture is part of its lesson, so it gets no line of its own
                _file(name, source, folder, reach, None)
    except OSError as error:
        raise BadInput(
            f"Cannot put the lessons in {str(folder)!r}: {error.strerror}. No work is lost. "
            "Check its free space and permissions, and try again, or choose another folder."
        ) from None


def _lesson(source: Path, folder: Path, reach: Reach) -> Change:
    name, new = source.name, _with_its_record(source)
    if not (folder / name).is_file():
        return _first_copy(name, notebook_bytes(new), source, folder)
    before = (folder / name).read_bytes()
    if not (theirs := _notebook_in(before)):
        return Change(
            name, "left alone", "It is not a whole notebook. Rename it, to get a new one."
        )
    given = given_in(theirs)
    if given and given.version != VERSION:
        return Change(name, "left alone", "A newer labkit wrote it. Use the newest handout.")
    if given == given_in(new):
        return Change(name, "current")
    merged = merge(theirs, new, given.cells if given else _first_release(name))
    if not (details := _in_words(merged)) and not given:
        return Change(name, "current")
    if reach == "none" or (reach == "untouched" and merged.has_work):
        return Change(name, "waiting")
    return _replace(name, before, notebook_bytes(merged.notebook), folder, details)


def _with_its_record(source: Path) -> Json:
    """Read an installed lesson. A handout's has its record already, and a clone's has not."""
    notebook = blank_copy(source)
    if has_true_record(notebook):
        return notebook
    return with_record(notebook, sorted(read_notebook(source.read_bytes()).exercise_ids), {})


def _notebook_in(content: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        notebook: Json = json.loads(content)
        return notebook if is_current_format(notebook) else None
    return None


def _first_release(name: str) -> dict[str, str]:
    lessons = tomllib.loads(Path(__file__).with_name("first_release.toml").read_text("utf-8"))
    return dict(word.split(":") for word in lessons.get(name, "").split())


def _in_words(merged: Merged) -> str:
    counts = {"changed": merged.changed, "added": merged.added, "removed": merged.removed}
    said = ", ".join(f"{counted(count, 'cell')} {what}" for what, count in counts.items() if count)
    lines = [f"{said}."] if said else []
    lines += [
        f"Kept your cell {first!r}. The new one is under it." for first in merged.both_changed
    ]
    return "\n".join(lines)


def _file(
    name: str, source: Path, folder: Path, reach: Reach, given: dict[str, str] | None
) -> Change:
    """Copy or update a file that is no lesson. Without `given`, as for checks, it is replaced."""
    target, new = folder / name, source.read_bytes()
    was_given = (given or {}).get(name)
    if not target.is_file():
        change = _first_copy(name, new, source, folder)
    elif _checksum(new) in (was_given, _checksum(before := target.read_bytes())):
        change = Change(name, "current")
    elif reach != "none" and (given is None or was_given == _checksum(before)):
        change = _replace(name, before, new, folder, "")
    elif reach == "all":
        beside = target.with_stem(f"{target.stem}-new-{_checksum(new)[:6]}")
        if not beside.exists():
            _write(beside, new)
        change = Change(name, "updated", f"Kept your file. The new one is {beside.name}.")
    else:
        change = Change(name, "waiting")
    if given is not None and change.outcome in ("copied", "current", "updated"):
        _remember(name, _checksum(new), given, folder)
    return change


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _given_files(folder: Path) -> dict[str, str]:
    """Read the checksums. Without them, any file that differs counts as the student's work."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return dict(json.loads((folder / GIVEN_FILES).read_bytes())["files"])
    return {}


def _remember(name: str, checksum: str, given: dict[str, str], folder: Path) -> None:
    if given.get(name) != checksum:
        given[name] = checksum
        _write(folder / GIVEN_FILES, json.dumps({"version": VERSION, "files": given}).encode())


def _first_copy(name: str, content: bytes, source: Path, folder: Path) -> Change:
    target = folder / name
    if target.exists() or target.is_symlink():
        return Change(name, "left alone", "It is a folder or a broken link. Rename it.")
    with draft_of(target) as draft:  # a partial copy would later be kept as the student's work
        draft.write_bytes(content)
        if source.stat().st_mode & 0o100:
            shutil.copymode(source, draft)
    return Change(name, "copied")


def _replace(name: str, before: bytes, after: bytes, folder: Path, details: str) -> Change:
    """Save the earlier file, and then put the new one in its place."""
    target, kept = (folder / name).resolve(), folder / EARLIER / name
    label = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{_checksum(before)[:6]}"
    _write(kept.with_stem(f"{kept.stem}-{label}"), before)
    with suppress(InterruptedError), draft_of(target) as draft:
        draft.write_bytes(after)
        if target.read_bytes() != before:
            raise InterruptedError
    if target.read_bytes() != after:
        return Change(name, "left alone", "It was saved during the update. Update again.")
    return Change(name, "updated", details)


def _write(file: Path, content: bytes) -> None:
    with draft_of(file) as draft:
        draft.write_bytes(content)
