"""Every failure that labkit reports. A message says what happened and what to do next."""


class LabkitError(Exception):
    """Something that labkit examined or ran has failed."""

    exit_status = 1

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this instead of a traceback: labkit's insides would only bury the message.
        return [f"{type(self).__name__}: {self}"]


class BadInput(LabkitError, ValueError):
    """A value or a file that cannot be used as it is."""

    exit_status = 2


class InvalidJob(BadInput):
    """A job with wrong fields. `problems` maps each of them to the reason."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{field}: {reason}" for field, reason in self.problems.items())


class SiteUnreachable(LabkitError):
    """The site's login node or its scheduler does not answer."""


class LoginNeeded(SiteUnreachable):
    """SSH wants a password, a second factor or a look at a host key, which needs a terminal."""


class CommandFailed(LabkitError):
    """A command ran on the site and ended with an error."""


class JobRefused(LabkitError):
    """sbatch or qsub would not take the script."""


class WaitTimeout(LabkitError, TimeoutError):
    """The job had not ended when the time to wait ran out. It is still on the cluster."""


class PracticeError(LabkitError):
    """The practice cluster cannot be fetched, started or stopped."""


class BackendUnavailable(LabkitError):
    """This machine lacks the hardware or the library that a way of counting needs."""
