"""Ctrl-C, and Stop in a notebook: let a short step finish first, and say what goes on."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def when_stopped(what_goes_on: Callable[[], str]) -> Iterator[None]:
    """If the block is interrupted, add a note. A notebook shows that in place of a traceback."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(note := what_goes_on())
        vars(interrupt)["_render_traceback_"] = note.splitlines
        raise


@contextmanager
def holding_ctrl_c() -> Iterator[None]:
    """Put off Ctrl-C until the block ends. A second press acts at once, in case the block hangs."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield  # no KeyboardInterrupt can come here
        return
    presses = 0

    def press(number: int, frame: FrameType | None) -> None:
        nonlocal presses
        presses += 1
        if presses > 1:
            usual(number, frame)

    signal.signal(signal.SIGINT, press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if presses == 1:
        usual(signal.SIGINT, None)
