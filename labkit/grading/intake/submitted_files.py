"""List the files in a folder or a zip. A zip is read in memory, and never unpacked to disk."""

import functools
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from labkit.course.answers.cells import Unreadable
from labkit.course.editions import EARLIER
from labkit.errors import BadInput

MOST_FILES = 20_000
LARGEST_FILE = 100 * 10**6
LARGEST_ZIP = 4 * 10**9  # once unpacked
DEEPEST_ZIP = 2  # a student's zip inside the platform's

_NOT_HANDED_IN = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db"}
_NOT_HANDED_IN.add(EARLIER)  # where `labkit update` keeps a student's old notebooks
# What zipfile raises for a damaged or encrypted entry.
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)

Parts = tuple[str, ...]


@dataclass(frozen=True)
class File:
    """One submitted file, which may be on disk or inside a zip."""

    parts: Parts  # its path below what the instructor named; a zip counts as a folder
    open: Callable[[], IO[bytes]]

    @property
    def path(self) -> str:
        """The file's path among the submissions, as messages show it."""
        return "/".join(self.parts)

    def read(self, most: int | None = None) -> bytes:
        """Read the file, or only its first `most` bytes. Raise `Unreadable` if that fails."""
        try:
            with self.open() as stream:
                content = stream.read(most or LARGEST_FILE + 1)
        except _BAD_ZIP as error:
            reason = getattr(error, "strerror", None) or "its zip is damaged or has a password"
            raise Unreadable(f"It cannot be read: {reason}. Ask for it again.") from None
        if len(content) > LARGEST_FILE:
            raise Unreadable("It is over 100 MB. Ask for it again with its outputs cleared.")
        return content


@dataclass
class _Allowance:
    """How many more files and bytes a run may take in.

    All the zips of a run share it. Otherwise each of many zips could use the whole limit.
    """

    files: int = MOST_FILES
    size: int = LARGEST_ZIP

    def spend(self, files: int, size: int) -> None:
        """Count these files and bytes, and raise `Unreadable` if they exceed a limit."""
        if files > self.files:
            raise Unreadable(f"It takes the run past {MOST_FILES:,} files. Grade it in parts.")
        if size > self.size:
            raise Unreadable("Unpacked, it takes the run past 4 GB. Grade it in parts.")
        self.files -= files
        self.size -= size


def list_files(path: Path, out: Path) -> list[File]:
    """List the submitted files in a folder or a zip, or the single file at `path`.

    The folder `out` is skipped, in case the grades are kept among the submissions.
    """
    if not path.exists():
        raise BadInput(f"There is nothing at {path}. Name a notebook, a folder or a zip.")
    allowance = _Allowance()
    try:
        if path.is_dir():
            return list(_in_folder(path, out.resolve(), allowance))
        if path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
            return list(_in_zip((), partial(_open_zip, path), allowance, depth=1))
    except Unreadable as reason:
        raise BadInput(f"Cannot grade {path}. {reason}") from None
    return [File((_clean(path.name),), partial(_open_file, path))]


def _clean(name: str) -> str:
    """Make a file name printable, and the same on every system.

    macOS writes é as two characters, and a name on Linux need not be valid text.
    """
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _NOT_HANDED_IN or name.lower() == "desktop.ini"


def _refused(parts: Parts, reason: str) -> File:
    """Return a file that cannot be read, so that its student is listed with the reason."""

    def refuse() -> IO[bytes]:
        raise Unreadable(reason)

    return File(parts, refuse)


def _in_folder(folder: Path, out: Path, allowance: _Allowance, above: Parts = ()) -> Iterator[File]:
    try:
        names = sorted(path.name for path in folder.iterdir() if not _is_clutter(path.name))
    except OSError as error:
        if not above:
            raise Unreadable(f"{error.strerror}. Check the folder's permissions.") from None
        yield _refused((*above, "*.ipynb"), f"The folder cannot be read: {error.strerror}.")
        return
    allowance.spend(len(names), 0)
    if len(above) == 1 and not names:
        yield _refused((*above, "*.ipynb"), "The folder is empty.")
    for name in names:
        path, parts = folder / name, (*above, _clean(name))
        if above and path.is_symlink():  # a student's link could point at anyone's answers
            yield _refused(parts, "It is a link to another file. Ask for the file itself.")
        elif path.is_dir():
            if path.resolve() != out and len(parts) < 50:
                yield from _in_folder(path, out, allowance, parts)
        elif not path.is_file():
            yield _refused(parts, "It is not a file. Ask for it again.")
        elif name.lower().endswith(".zip"):
            yield from _in_students_zip(parts, partial(_open_zip, path), allowance, depth=1)
        else:
            yield File(parts, partial(_open_file, path))


@functools.lru_cache(maxsize=DEEPEST_ZIP + 1)
def _zip_at(source: Path | File, _changed: int) -> zipfile.ZipFile:
    file = source if isinstance(source, Path) else io.BytesIO(source.read())
    with suppress(UnicodeDecodeError):  # macOS and Canvas write UTF-8 names without saying so
        return zipfile.ZipFile(file, metadata_encoding="utf-8")
    return zipfile.ZipFile(file)


def _open_zip(source: Path | File) -> zipfile.ZipFile:
    """Open a zip. Only the last few stay open, so memory does not grow with the class."""
    return _zip_at(source, source.stat().st_mtime_ns if isinstance(source, Path) else 0)


def _in_students_zip(
    above: Parts, archive: Callable[[], zipfile.ZipFile], allowance: _Allowance, depth: int
) -> list[File]:
    """List a student's zip. A bad one becomes one unreadable file, and the run goes on."""
    try:
        files = list(_in_zip(above, archive, allowance, depth))
        return files or [_refused(above, "The zip is empty. Ask for it again.")]
    except Unreadable as reason:
        return [_refused(above, str(reason))]


def _in_zip(
    above: Parts, archive: Callable[[], zipfile.ZipFile], allowance: _Allowance, depth: int
) -> Iterator[File]:
    try:
        entries = archive().infolist()
    except _BAD_ZIP:
        raise Unreadable("The zip is cut off or damaged. Download it again.") from None
    allowance.spend(len(entries), sum(entry.file_size for entry in entries))
    for entry in sorted(entries, key=lambda entry: entry.filename):
        names = [name for name in re.split(r"[/\\]", entry.filename) if name not in ("", ".", "..")]
        if not names or entry.filename.endswith(("/", "\\")) or any(map(_is_clutter, names)):
            continue
        file = File((*above, *map(_clean, names)), partial(_open_entry, archive, entry))
        if depth < DEEPEST_ZIP and file.path.lower().endswith(".zip"):
            yield from _in_students_zip(file.parts, partial(_open_zip, file), allowance, depth + 1)
        else:
            yield file


def _open_entry(archive: Callable[[], zipfile.ZipFile], entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python unpacks the other methods with no limit on memory.
        raise Unreadable("Its zip uses an unusual compression. Unpack the zip yourself.")
    return archive().open(entry)
