"""The result of `labkit explain`, and how it is shown as text and as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from labkit.advice.explain.causes import Cause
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


@dataclass(frozen=True)
class Explanation(cards.Shown):
    """Why a job failed or is waiting: its causes, each with its evidence and its fix."""

    heading: str
    causes: tuple[Cause, ...]  # the root cause first
    tail: str = ""  # the end of the log
    state: str | None = None  # the job's state, or None if only a log was given
    remarks: Sequence[str] = ()
    commands: Sequence[str] = ()  # the commands that labkit ran to find this out

    @property
    def failed(self) -> bool:
        """Whether the job's state or any of the causes shows a failure."""
        ended_badly = self.state in FAILED_STATES
        return ended_badly or any(cause.rank not in _LOOKS for cause in self.causes)

    @property
    def _without_a_cause(self) -> str:
        if any(cause.rank != "remark" for cause in self.causes):
            return ""
        if self.state is None:
            return "No known sign of failure is in it. If it did fail, the cause is unknown."
        return _UNKNOWN if self.failed else "There is no known sign of failure."

    @property
    def _shown_tail(self) -> str:
        """The end of the log, if there may be a failure that no rule explains."""
        named = any(cause.rank in ("verdict", "cause", "waiting") for cause in self.causes)
        return "" if named or not (self.failed or self.state is None) else self.tail

    def _entries(self) -> list[tuple[str, str, Cause, str]]:
        entries = []
        for number, cause in enumerate(self.causes[:MOST_SHOWN]):
            label, colour = _LOOKS.get(cause.rank, ("Also:" if number else "Cause:", cards.RED))
            place = f"{cause.source}, line {cause.line}" if cause.line else cause.source
            entries.append((label, colour, cause, printable(f"{place}: {cause.evidence}")))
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
        return printable("\n".join(filter(None, [*lines, self._without_a_cause, *self.remarks])))

    def __str__(self) -> str:
        lines = [*(f"$ {command}" for command in self.commands), self.heading, self.causes_text()]
        if self._shown_tail:
            lines += ["The log ends:", self._shown_tail]
        return printable("\n".join(lines))

    def causes_html(self) -> str:
        """The causes and remarks as HTML, for a card that already has a heading and the log."""
        said = [text for text in (self._without_a_cause, *self.remarks) if text]
        rest = "".join(f"<div>{cards.with_code(text)}</div>" for text in said)
        return "".join(
            cards.advice_card(colour, label, cause.message, evidence, cause.fix)
            for label, colour, cause, evidence in self._entries()
        ) + (cards.card(cards.GREY, rest) if rest else "")

    def html(self) -> str:
        top = cards.commands_run(self.commands), f"<b>{escape(printable(self.heading))}</b>"
        end = cards.card(cards.GREY, "The log ends:", cards.preformatted(self._shown_tail))
        colour = cards.RED if self.failed else cards.GREY
        return cards.card(colour, *top) + self.causes_html() + (end if self._shown_tail else "")
