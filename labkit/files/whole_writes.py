"""Write a file whole or not at all, so that a full disk or Ctrl-C leaves the old one."""

import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.errors import LabkitError


@contextmanager
def draft_of(file: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `file` only if the block ends well."""
    draft = file.with_name(f".{threading.get_native_id()}.part")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _reporting_failure(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LabkitError(
            f"Cannot write {file}: {error.strerror}. Close it in other programs, and check the "
            "folder's permissions and free space."
        ) from None


def write_whole(file: Path, text: str) -> None:
    with _reporting_failure(file), draft_of(file) as draft:
        draft.write_bytes(text.encode(errors="replace"))


@contextmanager
def whole_zip(file: Path) -> Iterator[zipfile.ZipFile]:
    with (
        _reporting_failure(file),
        draft_of(file) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        yield archive
