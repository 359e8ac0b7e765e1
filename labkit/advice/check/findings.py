"""What `labkit check` found in a script, and how that is shown."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from labkit.display import cards
from labkit.model.script import Request, Script
from labkit.text import counted, printable

# error: sbatch would refuse it. warning: it runs, but not as meant. note: worth knowing.
Severity = Literal["error", "warning", "note"]

MOST_OF_A_KIND = 10
FIX_HINT = "`labkit check --fix` can repair line ends, pasted characters and sizes in it."

_COLOURS = {"error": cards.RED, "warning": cards.AMBER, "note": cards.GREY}


@dataclass(frozen=True)
class Finding:
    """One mistake in a script: where it is, how serious it is, and how to fix it."""

    line: int
    severity: Severity
    code: str
    message: str
    fix: str

    @property
    def heading(self) -> str:
        return f"Line {self.line}, {self.severity} [{self.code}]:"

    def __str__(self) -> str:
        return printable(f"{self.heading} {self.message}\n  Fix: {self.fix}")

    def html(self) -> str:
        return cards.advice_card(_COLOURS[self.severity], self.heading, self.message, "", self.fix)


def warning(line: int, code: str, message: str, fix: str) -> Finding:
    """A finding for a script that runs, but not as its writer meant."""
    return Finding(line, "warning", code, message, fix)


def note(line: int, code: str, message: str, fix: str) -> Finding:
    """A finding that is only worth knowing."""
    return Finding(line, "note", code, message, fix)


def errors_in(script: Script) -> list[Finding]:
    """The problems that the scheduler's parser met, as findings."""
    return [Finding(p.line, "error", p.code, p.what, p.fix) for p in script.problems]


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort the most serious first. A mistake that is on every line is listed only a few times."""
    seen: Counter[str] = Counter()
    kept = []
    for finding in dict.fromkeys(findings):  # several commands may lead to the same one
        seen[finding.code] += 1
        if seen[finding.code] <= MOST_OF_A_KIND:
            kept.append(finding)
    return tuple(sorted(kept, key=lambda f: (get_args(Severity).index(f.severity), f.line)))


@dataclass(frozen=True)
class Check(cards.Shown):
    """The result of checking a script: its findings, and the resources that it asks for."""

    findings: tuple[Finding, ...]
    request: Request
    site: str | None = None  # the site that was asked as well
    sbatch_said: str = ""  # the reply to `sbatch --test-only`
    repairable: bool = False  # whether --fix would change the script
    program: str = "sbatch"  # or qsub
    verdict: str = ""  # a sentence for the summary, from a site whose scheduler has no dry run

    @property
    def ok(self) -> bool:
        """Whether sbatch would take the script."""
        return not self.of("error")

    def of(self, *severities: Severity) -> list[Finding]:
        """The findings of these severities."""
        return [finding for finding in self.findings if finding.severity in severities]

    def summary(self) -> str:
        """One line with the numbers of errors and warnings, and the site's verdict."""
        errors, warnings = len(self.of("error")), len(self.of("warning"))
        counts = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"
        would = "take" if self.ok else "refuse"
        verdict = self.verdict or f"On {self.site}, {self.program} would {would} it."
        if self.site is None:
            verdict = "No cluster was asked, so its limits are not checked."
        return f"{counts}. {verdict}{f' {FIX_HINT}' if self.repairable else ''}"

    @property
    def _transcript(self) -> str:
        return printable(f"$ sbatch --test-only\n{self.sbatch_said}") if self.sbatch_said else ""

    def __str__(self) -> str:
        parts = [*map(str, self.findings), self._transcript, self.summary()]
        return "\n".join(filter(None, parts))

    def html(self) -> str:
        worst = [_COLOURS[finding.severity] for finding in self.of("error", "warning")]
        verdict = cards.preformatted(self._transcript) + f"<b>{cards.with_code(self.summary())}</b>"
        listed = "".join(finding.html() for finding in self.findings)
        return listed + cards.card(worst[0] if worst else cards.GREEN, verdict)
