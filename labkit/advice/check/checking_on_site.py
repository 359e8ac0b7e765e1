"""Check a batch script with the site's help, with the rules for its scheduler."""

from labkit.advice.check import for_pbs
from labkit.advice.check.checking import check_if_for_pbs
from labkit.advice.check.findings import Check
from labkit.advice.check.for_slurm import on_site
from labkit.jobs.session import Session

_CHECK_ON_SITE = {"slurm": on_site.check_on_site, "pbs": for_pbs.check_on_site}


def check_on_site(session: Session, text: str) -> Check:
    """The mistakes in a script's text, including requests that this site would refuse."""
    return check_if_for_pbs(text, session.site.scheduler) or ask_site(session, text)


def ask_site(session: Session, text: str) -> Check:
    """The mistakes in a script as the site's scheduler reads it, whichever it was written for."""
    script = session.scheduler.parse_script(text)
    return _CHECK_ON_SITE[session.site.scheduler](session, script, text)
