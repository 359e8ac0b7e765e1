"""labkit explain and labkit report."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from labkit.advice.explain.explaining import explain_file, explain_stream
from labkit.advice.explain.explanation import Explanation
from labkit.cli.terminal import (
    JobIdArgument,
    JsonOption,
    SiteOption,
    print_json,
    reporting_errors,
)
from labkit.cluster import connect
from labkit.errors import BadInput


def explain(
    job_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="As in 12 or 12_3.")] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="LOG", help="A log or a saved error message; - for standard input."),
    ] = None,
    rules: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="More rules, as TOML. May be repeated."),
    ] = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say why a job failed or waits, or why a command was refused. Exit status 1 for a failure."""
    with reporting_errors(as_json):
        result = _explanation(job_id, file, rules or [], site)
    if as_json:
        causes = [asdict(cause) for cause in result.causes]
        error = result.first_error and asdict(result.first_error)
        keys = ("failed", "state", "tail", "remarks", "help_request")
        print_json({"causes": causes, "first_error": error} | {k: getattr(result, k) for k in keys})
    else:
        print(result)
    raise typer.Exit(1 if result.failed else 0)


def _explanation(
    job_id: str | None, file: str | None, rules: list[Path], site: str | None
) -> Explanation:
    if job_id is not None and file is None:
        if not job_id[:1].isdigit() and Path(job_id).is_file():
            raise BadInput(
                f"{job_id} is a file, not a job id. Put --file before a log. "
                "For a script, use labkit check."
            )
        return connect(site).explain(job_id, rules)
    if job_id is not None or file is None:
        raise BadInput("Name a job or a log: labkit explain 12, or labkit explain --file LOG")
    if file == "-":
        return explain_stream(sys.stdin.buffer, "standard input", rules)
    return explain_file(file, rules)


def report(job_id: JobIdArgument, site: SiteOption = None, as_json: JsonOption = False) -> None:
    """Show what a job used beside what it asked for, and a better request."""
    with reporting_errors(as_json):
        result = connect(site).report(job_id)
    if as_json:
        print_json({key: value for key, value in vars(result).items() if key != "tasks"})
    else:
        print(result)
