"""Put a batch script on the site, run sbatch or qsub on it, and keep a receipt."""

import functools
import re
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from labkit.connection import Reply
from labkit.connection.at_most_once import run_once
from labkit.connection.shell import uses_modules
from labkit.errors import JobRefused, LabkitError
from labkit.jobs.interrupts import holding_ctrl_c, when_stopped
from labkit.jobs.next_steps import to_wait
from labkit.jobs.notices import tell
from labkit.jobs.receipts import Receipt, keep_receipt
from labkit.jobs.results import fingerprints_command, fingerprints_in
from labkit.jobs.session import Session
from labkit.jobs.terminal_set_up import saving_command
from labkit.model.job import Job
from labkit.schedulers.templates import render


def save_script(session: Session, job: Job) -> Path:
    """Write a job's batch script in the current folder, and return its path."""
    return session.script_saver.save(job.name, render(job, session.site))


def make_log_folder(session: Session, job: Job) -> None:
    """Make the folder for a job's logs on the site, which neither PBS nor an older Slurm does."""
    if job.log_folder:
        session.output_of(f"mkdir -p {shlex.quote(job.log_folder)}", session.folders.current())


def send_script(session: Session, file: Path) -> str:
    """Put a script where the site can read it, and return its name there."""
    folder = session.folders.current()
    if not session.site.host and Path(folder) == Path.cwd():
        return str(file)
    session.connection.send(file.absolute().parent, [file.name], folder)
    return file.name


def submit(
    session: Session,
    name: str,
    text: str,
    results: Sequence[str] = (),
    options: Sequence[str] = (),
    inputs: Sequence[str] = (),
) -> Receipt:
    """Submit the script that is on the site as `name`, and holds `text`.

    If the scheduler does not take it, this raises JobRefused with the scheduler's own words.
    """
    scheduler = session.scheduler
    script = scheduler.parse_script(text)
    there, site = session.folders.current(), session.site
    ours = scheduler.site_options(script, site, options)
    if keeping_a_record := scheduler.keeping_a_record(script):
        ours += session.ask(keeping_a_record)
    query = scheduler.submit(name, script, [*ours, *options])
    first = [saving_command(site) * site.needs_set_up, scheduler.list_inherited]
    command = "".join([*first, fingerprints_command(results), query.command])
    receipt: Receipt | None = None

    def what_goes_on() -> str:
        if not receipt:
            return "The job may have been submitted. To see: labkit jobs --all"
        pick_up = to_wait(site, receipt.id)
        return f"Job {receipt.id} was submitted, and goes on. To pick it up: {pick_up}"

    # Stopping halfway could leave a job whose id nobody knows.
    with when_stopped(what_goes_on), holding_ctrl_c():
        reply = _run(session, command, text)
        if not (job := query.read(reply.stdout)):
            session.raise_if_down(reply)
            words = reply.stderr or re.sub(r"(?m)^labkit-.*\n", "", reply.stdout)
            raise JobRefused(f"{words.strip()}\n{scheduler.about_inherited(reply.stdout)}")
        receipt = Receipt(
            id=job.id,
            name=script.request.name or Path(name).name,
            script=text,
            command=query.command,
            there=there,
            here=Path.cwd(),
            log_patterns=job.log_patterns,
            results=list(results),
            earlier_results=fingerprints_in(reply.stdout),
            inputs=list(inputs),
            local_time=time.time(),
        )
        _keep(session, receipt)
    if remark := scheduler.about_inherited(reply.stdout, script):
        tell(remark)
    return receipt


def _run(session: Session, command: str, script_text: str) -> Reply:
    # A job inherits `module` from the shell that submits it, so that shell must export it.
    export_module = "type module >/dev/null 2>&1 && export -f module"
    exports = [export_module] if uses_modules(script_text) else []
    run = functools.partial(session.run_after_set_up, exports=exports)
    if not session.site.host:
        return run(command)
    return run_once(run, command, f"{session} {command} {script_text}")


def _keep(session: Session, receipt: Receipt) -> None:
    """Save the job's receipt. Slurm reuses job ids, so also record the submit time."""
    keep_receipt(session.site, receipt)
    if session.scheduler.reuses_ids:
        with suppress(LabkitError):  # the job exists now, so the caller must get its id
            tasks = session.ask(session.scheduler.queue(receipt.id))
            receipt.submitted = max((task.submitted for task in tasks), default="")
            keep_receipt(session.site, receipt)
