"""The options that several commands share, and the way all of them print."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from labkit.errors import LabkitError
from labkit.text import printable

STOPPED_BY_CTRL_C = 130

SiteOption = Annotated[
    str | None,
    typer.Option(
        "--site",
        metavar="NAME|FILE",
        help="Where jobs run. By default the one that `labkit site show` shows.",
        show_default=False,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ScriptArgument = Annotated[Path, typer.Argument(help="A batch script.")]
JobIdArgument = Annotated[str, typer.Argument(metavar="ID", help="A job id, as in 12 or 12_3.")]
InputsOption = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="FILE", help="Send this file first. May be repeated."),
]


def say(message: str) -> None:
    """Print progress or advice. It goes to stderr, so that stdout can be piped."""
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value), flush=True)


def print_table(headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Print rows in aligned columns."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*headers, box=None, pad_edge=False, show_header=bool(headers))
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)  # a job's name stays text


@contextmanager
def reporting_errors(as_json: bool = False) -> Iterator[None]:
    """Turn a failure into its message and its exit status."""
    try:
        yield
    except (LabkitError, OSError) as error:
        message = str(error)
        if not isinstance(error, LabkitError):
            message += "\nCheck that the path exists, that you may write there, and the free space."
        say(message)
        if as_json:
            print_json({"error": message})
        raise typer.Exit(getattr(error, "exit_status", 1)) from None
