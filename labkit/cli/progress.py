"""Show how far a long count or a long grading has come, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from labkit.cli.ctrl_c import remembering_ctrl_c
from labkit.cli.terminal import say

Progress = Callable[[int, int], None]

SECONDS_BEFORE_A_BAR = 0.5  # a short run shows none
SECONDS_BETWEEN_BARS = 0.1


@contextmanager
def showing_progress(
    wanted: bool | None, doing: str = "Counting", things: str = "samples"
) -> Iterator[Progress]:
    """Yield a function that shows progress: a bar on a terminal, and lines in a log if `wanted`."""
    wanted = sys.stderr.isatty() if wanted is None else wanted
    display = _bar(doing) if wanted and sys.stderr.isatty() else nullcontext(_lines(things))
    with remembering_ctrl_c() as stop_if_pressed, display as show:

        def after_each_piece(done: int, total: int) -> None:
            stop_if_pressed()
            if wanted:
                show(done, total)

        yield after_each_piece


def _lines(things: str) -> Progress:
    """Print a line for each tenth of the work, so that even a long run cannot fill a log."""
    shown = 0

    def show(done: int, total: int) -> None:
        nonlocal shown
        if (tenths := 10 * done // total) > shown:
            shown = tenths
            say(f"{10 * tenths}% of {total:,} {things}")

    return show


@contextmanager
def _bar(doing: str) -> Iterator[Progress]:
    from rich import console, progress

    # Rich's own refreshing uses a thread, and a process with threads should not fork workers.
    bar = progress.Progress(
        console=console.Console(stderr=True), auto_refresh=False, transient=True
    )
    task = bar.add_task(doing)
    due = time.monotonic() + SECONDS_BEFORE_A_BAR

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due and done < total:
            due = time.monotonic() + SECONDS_BETWEEN_BARS
            bar.start()
            bar.update(task, completed=done, total=total, refresh=True)

    try:
        yield show
    finally:
        bar.stop()
