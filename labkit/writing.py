"""Write a file whole or not at all, so that a full disk or Ctrl-C leaves the old one."""

import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.errors import LabkitError


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    draft = file.with_name(f".{threading.get_native_id()}.part")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LabkitError(
            f"Cannot write {file}: {error.strerror}. Close it in other programs, and check the "
            "folder's permissions and free space."
        ) from None


def write_whole(file: Path, text: str) -> None:
    with _draft_of(file) as draft:
        draft.write_bytes(text.encode(errors="replace"))


@contextmanager
def whole_zip(file: Path) -> Iterator[zipfile.ZipFile]:
    with (
        _draft_of(file) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        yield archive
