"""Write a message for a site's help desk, about a failure that labkit cannot explain."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

from labkit.errors import BadInput
from labkit.jobs.history import details_of
from labkit.jobs.receipts import find_receipt
from labkit.jobs.session import Session
from labkit.model.records import Status

LONGEST_SCRIPT = 4000  # characters
_NO_SCRIPT = "The script:\n(paste it here)"


def about_a_log(name: str) -> str:
    """The start of the message when there is only a log, with gaps for the student to fill."""
    return f"Job: (its id)\nSite: (the cluster's name)\nLog: {name}\n{_NO_SCRIPT}"


def about_a_job(session: Session, task: Status, logs: Sequence[str]) -> str:
    """The start of the message: the job, its site, its logs and its script."""
    site = session.site
    facts = [
        f"{task.id} ({task.name}), {task.state}",
        f"exit code {task.exit_code}" if task.exit_code else "",
        f"on {task.nodes}" if task.nodes else "",
    ]
    lines = [
        f"Job: {', '.join(filter(None, facts))}",
        f"Site: {site.name} ({session.scheduler.title}{f', {site.host}' if site.host else ''})",
        f"Log: {', '.join(logs) or 'none was found'}",
    ]
    return "\n".join([*lines, _script(session, task)])


def _script(session: Session, task: Status) -> str:
    """The script from the job's receipt, or else the file that the scheduler's record names."""
    with suppress(BadInput):  # labkit did not submit the job
        receipt = find_receipt(session.site, task.id)
        if receipt.name == task.name and receipt.submitted == task.submitted:  # ids are reused
            return f"The script, submitted in {receipt.there}:\n{_short(receipt.script)}"
    command = details_of(session, task.id).command
    # A space in it may be a part of the path, or come before the script's arguments.
    for path in dict.fromkeys([command, command.split()[0]] if command.startswith("/") else []):
        start = f"head -c {LONGEST_SCRIPT + 1} -- {shlex.quote(path)}"
        if (text := session.connection.run(start).stdout).startswith("#!"):
            return f"The script, {path}, as it is now:\n{_short(text)}"
    return _NO_SCRIPT


def _short(script: str) -> str:
    return script[:LONGEST_SCRIPT].rstrip() + ("\n[...]" if len(script) > LONGEST_SCRIPT else "")
