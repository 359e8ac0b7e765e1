"""The result of `labkit explain`, and how it is shown as text and as HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from labkit.advice.explain.causes import Cause
from labkit.advice.explain.first_error import ErrorLine
from labkit.display import cards
from labkit.model.records import FAILED_STATES
from labkit.text import printable

WENT_ON = (
    "Something failed and the script went on. It counts as COMPLETED because its last command "
    "worked. With `set -e`, it stops at the first failure."
)
MOST_SHOWN = 4  # any further causes are usually effects of the first

_LOOKS = {"waiting": ("Reason:", cards.GREY), "remark": ("Note:", cards.GREY)}
_UNKNOWN = "The cause is unknown: labkit has no rule for this failure."
_ASK = "To ask for help, paste this into a message to the site's help desk"
_ASK_WITH_CARE = "Add what you expected and what you have tried, and take out any password."


@dataclass(frozen=True)
class Explanation(cards.Shown):
    """Why a job failed or is waiting: its causes, each with its evidence and its fix."""

    heading: str
    causes: tuple[Cause, ...]  # the root cause first
    tail: str = ""  # the end of the log
    state: str | None = None  # the job's state, or None if only a log was given
    remarks: Sequence[str] = ()
    commands: Sequence[str] = ()  # the commands that labkit ran to find this out
    first_error: ErrorLine | None = None  # the first line of the logs that looks like an error
    about: str = ""  # the job, its site, its logs and its script, for `help_request`

    @property
    def failed(self) -> bool:
        """Whether the job's state or any of the causes shows a failure."""
        ended_badly = self.state in FAILED_STATES
        return ended_badly or any(cause.rank not in _LOOKS for cause in self.causes)

    @property
    def help_request(self) -> str:
        """A message for the site's help desk, or nothing if the failure is explained."""
        quiet_log = self.state is None and not (self.failed or self.first_error)
        if not (self.about and self.is_unexplained) or quiet_log or self.state == "CANCELLED":
            return ""
        parts = ["My job failed, and I cannot tell why.", self.about]
        if error := self.first_error:
            parts += [f"The first error, in {_place(error)}:", error.text]
        return printable("\n".join([*parts, *(["The log ends:", self.tail] if self.tail else [])]))

    @property
    def is_unexplained(self) -> bool:
        """Whether there may be a failure, and no rule knows more than its symptoms."""
        named = any(cause.rank in ("verdict", "cause", "waiting") for cause in self.causes)
        return not named and (self.failed or self.state is None)

    @property
    def _without_a_cause(self) -> str:
        if any(cause.rank != "remark" for cause in self.causes):
            return ""
        if self.state is None:
            if self.first_error:
                return "labkit has no rule for an error in it, so any cause is unknown."
            return "No known sign of failure is in it. If it did fail, the cause is unknown."
        return _UNKNOWN if self.failed else "There is no known sign of failure."

    @property
    def _shown_tail(self) -> str:
        return self.tail if self.is_unexplained else ""

    def _shown_error(self) -> tuple[str, str] | None:
        """A sentence about the first error, and its lines, if no cause has quoted them."""
        error = self.first_error
        if not error or not self.is_unexplained:
            return None
        if any((cause.source, cause.line) == (error.source, error.line) for cause in self.causes):
            return None
        who = f"It comes from {error.program}" if error.program else "It does not name its program"
        return f"The first line that looks like an error is in {_place(error)}. {who}:", error.text

    def _entries(self) -> list[tuple[str, str, Cause, str]]:
        entries = []
        for number, cause in enumerate(self.causes[:MOST_SHOWN]):
            label, colour = _LOOKS.get(cause.rank, ("Also:" if number else "Cause:", cards.RED))
            entries.append((label, colour, cause, printable(f"{_place(cause)}: {cause.evidence}")))
        return entries

    def causes_text(self) -> str:
        """The causes and remarks as text, without the heading and the log."""
        lines = []
        for label, _, cause, evidence in self._entries():
            lines += [
                f"{label} {cause.message} [{cause.code}]",
                f"  {evidence}",
                f"  Fix: {cause.fix}",
            ]
        lines.append(self._without_a_cause)
        if error := self._shown_error():
            lines += [error[0], textwrap.indent(error[1], "  ")]
        return printable("\n".join(filter(None, [*lines, *self.remarks])))

    def __str__(self) -> str:
        lines = [*(f"$ {command}" for command in self.commands), self.heading, self.causes_text()]
        if self.help_request:  # which has the end of the log
            lines += ["", f"{_ASK}.", _ASK_WITH_CARE, "-" * 40, self.help_request, "-" * 40]
        elif self._shown_tail:
            lines += ["The log ends:", self._shown_tail]
        return printable("\n".join(lines))

    def causes_html(self) -> str:
        """The causes and remarks as HTML, for a card that already has a heading and the log."""
        said = [text for text in (self._without_a_cause, *self.remarks) if text]
        rest = "".join(f"<div>{cards.with_code(text)}</div>" for text in said)
        if error := self._shown_error():
            rest += f"<div>{escape(printable(error[0]))}</div>{cards.preformatted(error[1])}"
        if self.help_request:
            block = f"{_ASK_WITH_CARE}{cards.preformatted(self.help_request)}"
            rest += f"<details><summary>{escape(_ASK)}</summary>{block}</details>"
        return "".join(
            cards.advice_card(colour, label, cause.message, evidence, cause.fix)
            for label, colour, cause, evidence in self._entries()
        ) + (cards.card(cards.GREY, rest) if rest else "")

    def html(self) -> str:
        top = cards.commands_run(self.commands), f"<b>{escape(printable(self.heading))}</b>"
        end = cards.card(cards.GREY, "The log ends:", cards.preformatted(self._shown_tail))
        colour = cards.RED if self.failed else cards.GREY
        return cards.card(colour, *top) + self.causes_html() + (end if self._shown_tail else "")


def _place(found: Cause | ErrorLine) -> str:
    return f"{found.source}, line {found.line}" if found.line else found.source
