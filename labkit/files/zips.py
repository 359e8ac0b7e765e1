"""Write a zip whole or not at all."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labkit.files.whole_writes import draft_of, reporting_failure


@contextmanager
def whole_zip(file: Path) -> Iterator[zipfile.ZipFile]:
    """Yield a zip to fill, which is written whole or not at all."""
    with (
        reporting_failure(file),
        draft_of(file) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        yield archive
