"""Write a file whole or not at all, so that a full disk or Ctrl-C leaves the old one."""

import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.errors import LabkitError


@contextmanager
def draft_of(file: Path) -> Iterator[Path]:
    """Yield a draft to write to. It replaces `file` only if the block ends without an error.

    The new file has the old one's permissions, so a private file stays private, and a script can
    still be run.
    """
    draft = file.with_name(f".{threading.get_native_id()}.part")
    file.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else None
    try:
        if mode is not None:
            draft.touch(stat.S_IRUSR | stat.S_IWUSR)  # private, until it gets the old mode
        yield draft
        if mode is not None:
            draft.chmod(mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def reporting_failure(file: Path) -> Iterator[None]:
    """Turn an OSError into a message that names the file and what to check."""
    try:
        yield
    except OSError as error:
        raise LabkitError(
            f"Cannot write {file}: {error.strerror}. Close it in other programs, and check the "
            "folder's permissions and free space."
        ) from None


def write_whole(file: Path, text: str) -> None:
    """Write a text file as UTF-8, whole or not at all."""
    with reporting_failure(file), draft_of(file) as draft:
        draft.write_bytes(text.encode(errors="replace"))
