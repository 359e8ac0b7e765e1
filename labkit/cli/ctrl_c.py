"""Make sure that one Ctrl-C is enough, and say what it leaves behind."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labkit.cli.terminal import say


@contextmanager
def saying_what_goes_on() -> Iterator[None]:
    """On Ctrl-C, print the notes on what is still running. A notebook shows them by itself."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", ()):
            say(f"\n{note}")
        raise


@contextmanager
def remembering_ctrl_c() -> Iterator[Callable[[], None]]:
    """Yields a function to call now and then, which raises KeyboardInterrupt if one was lost.

    Python raises it wherever the program happens to be. In a finaliser it is dropped, and inside
    a lock it can become a RuntimeError. Code that starts many threads is often in both.
    """
    pressed = False

    def press(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def stop_if_pressed() -> None:
        if pressed:
            raise KeyboardInterrupt

    def report_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is not KeyboardInterrupt:  # which would print a traceback
            usual_report(dropped)

    usual_report, sys.unraisablehook = sys.unraisablehook, report_dropped
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:  # a command in the background must go on ignoring it
        signal.signal(signal.SIGINT, press)
    try:
        yield stop_if_pressed
    finally:
        signal.signal(signal.SIGINT, usual)
        sys.unraisablehook = usual_report
        stop_if_pressed()
