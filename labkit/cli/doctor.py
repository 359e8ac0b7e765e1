"""labkit doctor."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from labkit.cli.terminal import JsonOption, SiteOption, print_json, reporting_errors, say
from labkit.cluster import Cluster, connect
from labkit.text import printable

if TYPE_CHECKING:
    from labkit.site_setup.diagnosis import Checked

MinutesOption = Annotated[float, typer.Option(min=0, help="How long to wait for the trial jobs.")]


def doctor(
    minutes: MinutesOption = 10, site: SiteOption = None, as_json: JsonOption = False
) -> None:
    """Check the whole way to a finished job. The exit status is 1 if any step fails."""
    from labkit.site_setup.diagnosis import check_the_way_in
    from labkit.site_setup.trial_jobs import check_with_jobs, trials_for

    def all_checks(cluster: Cluster) -> Iterator["Checked"]:
        ok = True
        for check in check_the_way_in(cluster):
            ok = ok and (check.ok or check.name in ("key", "quota", "limits"))
            yield check
        if ok:
            yield from check_with_jobs(cluster, trials_for(cluster), minutes)
        else:
            say("The remaining checks wait until that is fixed.")

    with reporting_errors(as_json):
        show_checks(all_checks(connect(site)), as_json)


def show_checks(checks: Iterable["Checked"], as_json: bool) -> None:
    """Print each check as it finishes, and exit with status 1 if any has failed."""
    done = []
    for check in checks:
        done.append(check)
        if not as_json:
            words = "\n".join([check.message, *([f"Fix: {check.fix}"] if check.fix else [])])
            start = f"{'ok' if check.ok else 'FAILED':7}{check.name:18}"
            print(printable(start + indent(words, " " * len(start)).lstrip()), flush=True)
    if as_json:
        print_json({"ok": all(c.ok for c in done), "checks": [asdict(check) for check in done]})
    if not all(check.ok for check in done):
        raise typer.Exit(1)
