"""Show things in the notebook that is running this code. Anywhere else, do nothing."""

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
    from IPython.display import display

    place = display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield place.update
    finally:
        place.update({"text/plain": ""}, raw=True)
