"""Follow a job that labkit has submitted: its state, its output, and at the end its results."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Self

from labkit.errors import CommandFailed, SiteUnreachable, WaitTimeout
from labkit.jobs import logs
from labkit.jobs.interrupts import when_stopped
from labkit.jobs.next_steps import to_cancel, to_wait
from labkit.jobs.polling import Poller
from labkit.jobs.receipts import Receipt
from labkit.jobs.results import fetch_results
from labkit.jobs.session import Session
from labkit.jobs.watcher import ID_REUSED
from labkit.model.records import Status, Usage, state_and_place
from labkit.model.site import SET_UP_FILE

ACCOUNTING_TRIES = 5


class FollowedJob:
    """A job on a site, known by its receipt. `labkit.SubmittedJob` adds advice to this."""

    def __init__(self, session: Session, receipt: Receipt) -> None:
        self.id = receipt.id
        self.script = receipt.script
        self.sbatch_line = receipt.command
        self.missing_results: list[str] = []
        self._session = session
        self._receipt = receipt
        self._final: Status | None = None
        self._fetched = False
        session.watcher.follow(receipt.id, receipt.name, receipt.submitted)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} on {self._session.site.name}>"

    @property
    def folder(self) -> Path:
        """The folder from which the job was submitted. Its results arrive there."""
        return self._receipt.here

    @property
    def typed(self) -> str:
        """What to type in a plain terminal on the site to submit the same job, less the first $."""
        first = f"source {SET_UP_FILE}\n$ " if self._session.site.needs_set_up else ""
        return first + self.sbatch_line

    @property
    def state(self) -> str:
        """Slurm's word for how the job is doing, such as PENDING, RUNNING or COMPLETED."""
        return self.status().state

    @property
    def exit_code(self) -> int | None:
        """The script's exit code, or 128 plus the signal that killed it. None until its end."""
        return self.status().exit_code

    def status(self) -> Status:
        """The job's status. It is safe in a loop: the site's `poll_seconds` limits the queries."""
        return self._status_from(self._session.watcher.status)

    def wait(self, timeout: float | None = None) -> Self:
        """Wait for the end, and fetch the results. A job that fails is no error: see `state`."""
        with when_stopped(self._what_goes_on):
            self._wait_for(lambda status: status.ended, timeout)
            if not self._fetched:
                # Once the id is another job's, the files may well be that job's too.
                self.missing_results = [] if self._is_replaced else self._fetch_results()
                self._fetched = True
        return self

    def wait_until_started(self, timeout: float | None = None) -> Self:
        """Wait until the job no longer waits in the queue."""
        with when_stopped(self._what_goes_on):
            self._wait_for(lambda status: status.state not in ("PENDING", "CONFIGURING"), timeout)
        return self

    def cancel(self) -> None:
        """Cancel the job, unless it has ended."""
        if not self.status().ended and not self._id_is_reused():
            self._session.cancel([self.id])

    def output(self, limit: int = logs.LONGEST_OUTPUT) -> str:
        """What the job has printed so far, cut to the last `limit` bytes."""
        doubt = f"[... a later job has the id {self.id}, and may have written this ...]\n"
        return doubt * self._is_replaced + logs.output(self._session, self._receipt, limit)

    def fetch_into(self, folder: Path, *names: str) -> None:
        """Copy more files from the folder in which the job ran."""
        self._session.connection.fetch(self._receipt.there, names, folder)

    def accounting(self) -> Usage:
        """What the job used. For an array, `Cluster.accounting` lists every task."""
        self._check_that_it_is_known()
        session, query = self._session, self._session.scheduler.accounting([self.id])
        # The accounting database hears of a job's end a moment after the queue does.
        poller = Poller(lambda: session.ask(query).usages, lambda n: n * session.site.poll_seconds)
        for usages in islice(poller.answers(), ACCOUNTING_TRIES):
            if len(usages) > 1:
                raise CommandFailed(
                    f"Job {self.id} is an array. Use cluster.accounting({self.id!r})."
                )
            if usages and (usages[0].state == self.state or not self.status().ended):
                return usages[0]
        raise CommandFailed(f"Accounting has no record of job {self.id}'s end. Try again shortly.")

    def summary(self) -> str:
        """One line on how the job is doing."""
        status = self.status()
        text = f"Job {self.id}: {state_and_place(status)}"
        if status.exit_code:
            text += f", exit code {status.exit_code}"
        if status.state == "LOST":
            text += f". {self._why_it_is_gone(self._is_replaced)}"
        if self.missing_results:
            text = text.removesuffix(".") + f". It did not write {', '.join(self.missing_results)}."
        return text

    def updates(self, timeout: float | None = None) -> Iterator[Status]:
        """Yield the job's status now and after each poll, until it ends or the time is up."""
        watcher = self._session.watcher
        polls = watcher.poller.answers(timeout, on_failure=lambda error: None)
        try:
            for _ in chain(["before the first poll"], polls):
                yield (status := self._status_from(watcher.last_known))
                if status.ended:
                    return
        except SiteUnreachable as error:
            raise type(error)(
                f"{error}\nJob {self.id} is not cancelled. To pick it up: {self._to_wait}"
            ) from None

    def _wait_for(self, done: Callable[[Status], bool], timeout: float | None) -> None:
        for status in self.updates(timeout):
            if done(status):
                return
        state = "out of reach" if self._session.watcher.poller.failures else status.state
        raise WaitTimeout(
            f"Job {self.id} is still {state} after {timeout:g} seconds. "
            f"Wait again, or stop it with: {to_cancel(self._session.site, self.id)}"
        )

    @property
    def _to_wait(self) -> str:
        return to_wait(self._session.site, self.id)

    def _what_goes_on(self) -> str:
        if self._final:
            return f"Job {self.id} has ended. To fetch its results: {self._to_wait}"
        return (
            f"Job {self.id} goes on. To stop it: {to_cancel(self._session.site, self.id)}\n"
            f"To wait for it again: {self._to_wait}"
        )

    def _status_from(self, read: Callable[[str, str], Status]) -> Status:
        status = self._final or read(self.id, self._receipt.submitted)
        if status.ended:
            self._final = status  # keep it, since a later job may be given the same id
        return status

    def _fetch_results(self) -> list[str]:
        try:
            return fetch_results(self._session.connection, self._receipt)
        except (SiteUnreachable, CommandFailed) as error:
            raise type(error)(f"{error}\n{self._what_goes_on()}") from None

    def _id_is_reused(self) -> bool:
        return self._session.watcher.id_is_reused(self.id, self._receipt.submitted)

    @property
    def _is_replaced(self) -> bool:
        """Whether the job was lost because a later job got its id."""
        return self._final is not None and self._final.reason == ID_REUSED

    def _check_that_it_is_known(self) -> None:
        """Raise if a query by this id would find nothing, or would find another job."""
        if self._final and self._final.state == "LOST":
            raise CommandFailed(self.summary())
        if self._id_is_reused():
            raise CommandFailed(f"Job {self.id} cannot be looked up. {self._why_it_is_gone(True)}")

    def _why_it_is_gone(self, is_replaced: bool) -> str:
        title = self._session.scheduler.title
        if is_replaced:
            return f"{title} has forgotten it, and given its id to a later job."
        return f"{title} has no record of it any more; its output may tell how far it got."
