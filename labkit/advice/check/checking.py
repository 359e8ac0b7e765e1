"""Check a batch script by reading it, with the rules for its scheduler. No cluster is needed."""

import re
from dataclasses import replace
from pathlib import Path

from labkit.advice.check import for_pbs
from labkit.advice.check.findings import Check, Finding, in_order, note
from labkit.advice.check.for_slurm import without_site
from labkit.files.script_files import as_it_is_sent, text_bytes
from labkit.schedulers.choice import scheduler_named

# Each scheduler's rules. They take the script as it was parsed, and its text.
_CHECK_OFFLINE = {"slurm": without_site.check_offline, "pbs": for_pbs.check_offline}
_ON_EVERY_SITE = {"slurm": without_site.findings_here, "pbs": for_pbs.findings_here}


def check_script(text: str, scheduler: str = "slurm") -> Check:
    """The mistakes in a batch script's text. `Cluster.check` adds what only the site knows.

    A script with #PBS lines and no #SBATCH line is checked as a PBS script in any case.
    """
    return check_if_for_pbs(text, scheduler) or check_as(text, scheduler)


def check_if_for_pbs(text: str, scheduler: str) -> Check | None:
    """Check a PBS script that was about to be read by sbatch, whose fixes would break it."""
    first = re.search(r"(?m)^#PBS\s", text)
    is_expected = scheduler_named(scheduler) is scheduler_named("pbs")
    if not first or is_expected or re.search(r"(?m)^#SBATCH", text):
        return None
    check = check_as(text, "pbs")
    message = "This is a PBS script, so it was checked as with `--scheduler pbs`."
    fix = "To run it on Slurm, rewrite it with #SBATCH. `--scheduler slurm` shows what sbatch sees."
    notice = note(text.count("\n", 0, first.start()) + 1, "pbs-script", message, fix)
    return replace(check, findings=(*check.findings, notice))


def check_as(text: str, scheduler: str) -> Check:
    """The mistakes in a script as this scheduler reads it, whichever one it was written for."""
    script = scheduler_named(scheduler).parse_script(text)
    return _CHECK_OFFLINE[scheduler](script, text)


def warnings_in(text: str, scheduler: str = "slurm") -> list[Finding]:
    """The warnings that hold on every site. They can be shown at once, since no site is asked."""
    script = scheduler_named(scheduler).parse_script(text)
    findings = in_order(_ON_EVERY_SITE[scheduler](script, text))
    return [finding for finding in findings if finding.severity == "warning"]


def text_to_check(file: str | Path) -> str:
    """The text of a script's file. A binary file raises BadInput."""
    return as_it_is_sent(text_bytes(Path(file)))
