"""labkit check. What needs a site is imported where it is used, so that --offline starts soon."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from labkit.advice.check.checking import check_as, check_script, text_to_check
from labkit.advice.check.findings import Check
from labkit.advice.check.fix import fix_script
from labkit.cli.terminal import (
    JsonOption,
    ScriptArgument,
    SiteOption,
    print_json,
    reporting_errors,
    say,
)
from labkit.errors import SiteUnreachable
from labkit.model.site_choice import PRACTICE_SITES, chosen_site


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
        if scheduler:
            result = check_as(text_to_check(script), scheduler)
        elif offline:
            result = check_script(text_to_check(script), _scheduler_of(site))
        else:
            result = _check_with_site_if_up(script, site)
    if as_json:
        original = repair and repair.original and str(repair.original)
        found = {key: value for key, value in asdict(result).items() if key != "verdict"}
        print_json(found | {"ok": result.ok, "original": original})
    else:
        print(result)
    raise typer.Exit(0 if result.ok else 1)


def _check_with_site_if_up(script: Path, site: str | None) -> Check:
    from labkit.cluster import connect

    try:
        return connect(site).check(script)
    except SiteUnreachable as error:
        say(f"Checking without the cluster. {error}")
        return check_script(text_to_check(script), _scheduler_of(site))


def _scheduler_of(site: str | None) -> str:
    if chosen_site(site) in PRACTICE_SITES:  # they have no site file while the cluster is stopped
        return "slurm"
    from labkit.model.site import load_site

    return load_site(site).scheduler
