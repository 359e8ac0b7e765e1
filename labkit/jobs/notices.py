"""Tell the user something that is worth knowing, but that does not stop the work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from labkit.text import printable

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def tell(notice: str) -> None:
    """Print a notice on standard error, which both a terminal and a notebook's cell show."""
    if (collected := _collected.get()) is None:
        print(printable(notice), file=sys.stderr, flush=True)
    else:
        collected.append(printable(notice))


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Collect the notices in a list instead. A widget's button has no cell in which to print."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)
