"""The exceptions that labkit raises. Each message says what happened and what to do next."""


class LabkitError(Exception):
    """The base class of labkit's errors. The `labkit` command exits with `exit_status`."""

    exit_status = 1

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this instead of a traceback, which would only bury the message.
        return [f"{type(self).__name__}: {self}"]


class BadInput(LabkitError, ValueError):
    """A value or a file cannot be used as it is."""

    exit_status = 2


class InvalidJob(BadInput):
    """A job has invalid fields. `problems` maps the name of each one to the reason."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{field}: {reason}" for field, reason in self.problems.items())


class SiteUnreachable(LabkitError):
    """The site's login node or its scheduler does not answer."""


class LoginNeeded(SiteUnreachable):
    """SSH needs a terminal, to ask for a password or a second factor, or to confirm a host key."""


class CommandFailed(LabkitError):
    """A command ran on the site and ended with an error."""


class JobRefused(LabkitError):
    """sbatch or qsub did not accept the script."""


class WaitTimeout(LabkitError, TimeoutError):
    """The wait timed out before the job ended. The job is still on the cluster."""


class PracticeError(LabkitError):
    """The practice cluster cannot be fetched, started or stopped."""


class BackendUnavailable(LabkitError):
    """This machine lacks the hardware or the library that a Monte Carlo back end needs."""
