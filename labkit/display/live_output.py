"""Show things in the notebook that is running this code. Elsewhere, most of this does nothing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def _shell() -> Any:
    """The running IPython, or None. Also None in a background thread, which has no cell."""
    if "IPython" in sys.modules and threading.current_thread() is threading.main_thread():
        return sys.modules["IPython"].get_ipython()
    return None


def in_a_cell() -> bool:
    return bool(_shell())


def notebook_variables() -> dict[str, Any]:
    return dict(shell.user_ns) if (shell := _shell()) else {}


def show_outputs(outputs: dict[str, Any]) -> None:
    """Show one thing now, given in each of its forms by MIME type."""
    if _shell():
        from IPython.display import display

        display(outputs, raw=True)


def show_after_cell(make: Callable[[], object]) -> None:
    """Once the cell has shown all else, show what `make` returns, unless that is None."""
    if shell := _shell():
        from IPython.display import display

        def once(_: object) -> None:
            shell.events.unregister("post_run_cell", once)
            if (result := make()) is not None:
                display(result)

        shell.events.register("post_run_cell", once)


@contextmanager
def live_display() -> Iterator[Callable[[object], None]]:
    """Yield a function that shows a thing in place of the last. The place is emptied at the end."""
    if not _shell():
        yield lambda _: None
        return
    from IPython.display import DisplayHandle

    place: Any = DisplayHandle()
    is_used = False

    def show(thing: object) -> None:
        nonlocal is_used
        (place.update if is_used else place.display)(thing)
        is_used = True

    try:
        yield show
    finally:
        if is_used:
            place.update({"text/plain": ""}, raw=True)


@contextmanager
def progress_display() -> Iterator[Callable[[object], None] | None]:
    """Like `live_display`, but also in a terminal. Yields None if nobody would see it."""
    if _shell():
        with live_display() as show:
            yield show
    elif threading.current_thread() is threading.main_thread() and sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        console = Console(stderr=True)
        live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
        with live:
            yield lambda thing: live.update(Text(str(thing)), refresh=True)
    else:
        yield None
