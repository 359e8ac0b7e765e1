"""With `labkit --debug` or LABKIT_DEBUG=1, print each command for a site, and its reply."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from labkit.connection.shell import Connection, Meanwhile, Reply
from labkit.text import printable

DEBUG = "LABKIT_DEBUG"


class DebugConnection:
    """Wraps a connection. It looks at the variable on each call, so a notebook can set it later."""

    def __init__(self, connection: Connection, site_name: str) -> None:
        self._connection = connection
        self._site_name = site_name

    def work_folder(self) -> str:
        return self._connection.work_folder()

    def run(self, commands: str, folder: str | None = None, timeout: float | None = None) -> Reply:
        return self._shown(
            commands, folder, lambda: self._connection.run(commands, folder, timeout)
        )

    def watch(self, commands: str, folder: str, meanwhile: Meanwhile) -> Reply:
        return self._shown(
            commands, folder, lambda: self._connection.watch(commands, folder, meanwhile)
        )

    def _shown(self, commands: str, folder: str | None, run: Callable[[], Reply]) -> Reply:
        # The command is printed first, so that one which hangs can be seen.
        self._print(f"run in {folder or self.work_folder()}:", commands)
        began = time.monotonic()
        reply = run()
        self._print(f"exit status {reply.exit_code} after {time.monotonic() - began:.2f} s")
        for name, text in (("stdout", reply.stdout), ("stderr", reply.stderr)):
            if text:
                self._print(f"{name}:", text)
        return reply

    def send(self, here: Path, names: Sequence[str], there: str) -> None:
        if names:
            self._print(f"send from {here} to {there}:", "\n".join(names))
        self._connection.send(here, names, there)

    def fetch(self, there: str, names: Sequence[str], here: Path) -> None:
        if names:
            self._print(f"fetch from {there} to {here}:", "\n".join(names))
        self._connection.fetch(there, names, here)

    def _print(self, heading: str, text: str = "") -> None:
        if os.environ.get(DEBUG, "").strip().lower() not in ("", "0", "false", "no", "off"):
            lines = f"[labkit {self._site_name}] {heading}\n{text}".removesuffix("\n")
            print(printable(lines), file=sys.stderr, flush=True)
