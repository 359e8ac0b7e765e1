"""Check a script before it is submitted, and put the scheduler's refusal in plain words."""

from collections.abc import Sequence
from pathlib import Path

from labkit.advice.check.checking import check_as
from labkit.advice.check.checking_on_site import ask_site
from labkit.advice.check.findings import FIX_HINT, Check
from labkit.advice.check.shell_syntax import ends_lines_in_cr
from labkit.advice.explain.causes import causes_in_reply
from labkit.errors import BadInput, JobRefused
from labkit.files.script_files import read_script
from labkit.jobs import submitting
from labkit.jobs.receipts import Receipt
from labkit.jobs.session import Session
from labkit.model.job import check_file_names
from labkit.text import printable


def check_and_submit(
    session: Session,
    file: Path,
    inputs: Sequence[str] = (),
    results: Sequence[str] = (),
    *,
    force: bool = False,
    options: Sequence[str] = (),
) -> Receipt:
    """Check a script unless `force` is set, send it and its inputs, and submit it."""
    results, text = check_file_names(results), read_script(file)
    if not force:
        _stop_on_errors(session, file, text)
    session.send(inputs)
    name = submitting.send_script(session, file)
    try:
        return submitting.submit(session, name, text, results, options, check_file_names(inputs))
    except JobRefused as refused:
        raise explain_refusal(session, file, text, str(refused)) from None


def _stop_on_errors(session: Session, file: Path, text: str) -> None:
    """Raise if the script has errors. The site is asked first, since it may know more options."""
    scheduler = session.scheduler
    if ends_lines_in_cr(text):
        raise BadInput(f"The lines of {file} end in CR alone. Repair it: labkit check --fix {file}")
    if not scheduler.parse_script(text).problems or (check := ask_site(session, text)).ok:
        return
    start = f"Not submitted.\n{scheduler.program} would refuse it, or it could not start:"
    if scheduler.has_dry_run:
        said = _it_said(check.sbatch_said)
        start = f"Not submitted. {scheduler.program} --test-only refused it. {said}"
    how_to_force = "To send it as it is, use `labkit submit --force` (in Python, force=True)."
    raise JobRefused(
        printable(f"{start}\n{_what_to_do(file, check, check.sbatch_said)} {how_to_force}")
    )


def explain_refusal(session: Session, file: Path, text: str, words: str) -> JobRefused:
    """The error for a script that the scheduler refused: its own words, and what they mean."""
    check = check_as(text, session.site.scheduler)
    start = f"{check.program} did not take the job. {_it_said(words)}"
    return JobRefused(printable(f"{start}\n{_what_to_do(file, check, words)}"))


def _it_said(words: str) -> str:
    return f"It said:\n{words.strip() or '(nothing, not even a job id)'}"


def _what_to_do(file: Path, check: Check, words: str) -> str:
    errors = [str(finding) for finding in check.of("error")[:5]]
    causes = [f"{cause.message}\n  Fix: {cause.fix}" for cause in causes_in_reply(words)[:1]]
    ending = f"Your script is kept as {file}. Change it and submit it again."
    return "\n".join([*(errors or causes), f"{ending} {FIX_HINT}" if check.repairable else ending])
