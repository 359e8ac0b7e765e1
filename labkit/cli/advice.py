"""labkit check, explain and report."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from labkit.advice.check.checking import check_file
from labkit.advice.check.findings import Check
from labkit.advice.check.fix import fix_script
from labkit.advice.explain.explaining import explain_file, explain_stream
from labkit.advice.explain.explanation import Explanation
from labkit.cli.terminal import (
    JobIdArgument,
    JsonOption,
    ScriptArgument,
    SiteOption,
    print_json,
    reporting_errors,
    say,
)
from labkit.cluster import connect
from labkit.errors import BadInput, SiteUnreachable
from labkit.model.site import PRACTICE_SITES, chosen_site, load_site


def check(
    script: ScriptArgument,
    fix: Annotated[
        bool, typer.Option("--fix", help="Make the safe repairs, and keep the original.")
    ] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Ask no cluster.")] = False,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="slurm|pbs", help="Read it as this one would, and ask no cluster."),
    ] = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a script's mistakes. The exit status is 1 if sbatch would refuse it."""
    with reporting_errors(as_json):
        repair = fix_script(script) if fix else None
        if repair:
            (say if as_json else print)(str(repair))
        if offline or scheduler:
            result = check_file(script, None, scheduler or _scheduler_of(site))
        else:
            result = _check_with_site_if_up(script, site)
    if as_json:
        original = repair and repair.original and str(repair.original)
        print_json(asdict(result) | {"ok": result.ok, "original": original})
    else:
        print(result)
    raise typer.Exit(0 if result.ok else 1)


def _check_with_site_if_up(script: Path, site: str | None) -> Check:
    try:
        return check_file(script, connect(site))
    except SiteUnreachable as error:
        say(f"Checking without the cluster. {error}")
        return check_file(script, None, _scheduler_of(site))


def _scheduler_of(site: str | None) -> str:
    return "slurm" if chosen_site(site) in PRACTICE_SITES else load_site(site).scheduler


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
        keys = ("failed", "state", "tail", "remarks")
        print_json({"causes": causes} | {key: getattr(result, key) for key in keys})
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
        figures = {key: value for key, value in vars(result).items() if key != "tasks"}
        print_json(figures | {"lines": result.lines})
    else:
        print(result)
