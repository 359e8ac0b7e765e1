"""A report's figures, and their bars in a terminal and in a notebook."""

from dataclasses import dataclass, field
from html import escape

from labkit.display import cards
from labkit.model import units
from labkit.model.peaks import finished
from labkit.model.records import Usage
from labkit.text import printable, text_bar


@dataclass(frozen=True)
class Report(cards.Shown):
    """What a job used beside what it asked for. A figure that is unknown is None.

    Memory is that of the job's fullest node, because --mem is a limit for each node.
    """

    id: str
    state: str
    tasks: tuple[Usage, ...] = ()
    cpus: int = 0
    nodes: int = 1
    cpu_efficiency: float | None = None
    peak_memory_bytes: int | None = None
    requested_memory_bytes: int | None = None
    suggested_memory_bytes: int | None = None
    elapsed_seconds: float | None = None
    time_limit_seconds: int | None = None
    suggested_time_seconds: int | None = None
    why_unknown: str = ""  # for whichever figures are
    remarks: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()  # those that gave the figures
    lines: list[str] = field(default_factory=list, hash=False)  # a better request, as directives

    def _bars(self) -> list[tuple[str, float | None, str]]:
        """A label, the share that was used, and the same in words."""
        unknown = f"unknown ({self.why_unknown})"
        missing: tuple[float | None, str] = None, unknown
        cpu = memory = time = missing
        if (share := self.cpu_efficiency) is not None:
            cpu = (
                share,
                f"{_percent(share)}: {share * self.cpus:.1f} of {self.cpus} busy on average",
            )
        if peak := self.peak_memory_bytes:
            sizes = [units.describe_memory(size) for size in (peak, self.requested_memory_bytes)]
            where = f"on the fullest of {self.nodes} nodes" if self.nodes > 1 else "at its peak"
            memory = _part(peak, self.requested_memory_bytes, f"{' of '.join(sizes)} {where}")
        if (elapsed := self.elapsed_seconds) is not None:
            limit = self.time_limit_seconds
            of = f"of {units.format_time(limit)}" if limit else "with no limit of its own"
            time = _part(elapsed, limit, f"{units.format_time(round(elapsed))} {of}")
        return [("CPU", *cpu), ("Memory", *memory), ("Time", *time)]

    def _about_the_lines(self) -> str:
        """A job that was stopped at a limit has not shown what it needs, so nothing is promised."""
        is_measured = all(map(finished, self.tasks))
        request = "A request that fits" if is_measured else "The next request to try"
        return f"{request}, in place of the script's own lines for the same things:"

    def __str__(self) -> str:
        bars = [f"{label:7}{text_bar(share)} {words}" for label, share, words in self._bars()]
        asked = [f"$ {command}" for command in self.commands]
        paste = [self._about_the_lines(), *self.lines] if self.lines else []
        heading = f"Job {self.id}: {self.state}"
        return printable("\n".join([*asked, heading, *bars, *self.remarks, *paste]))

    def html(self) -> str:
        bars = (cards.labelled_bar(*bar) for bar in self._bars())
        remarks = (f"<div>{cards.with_code(remark)}</div>" for remark in self.remarks)
        paste = f"<div>{self._about_the_lines()}</div>" + cards.preformatted("\n".join(self.lines))
        return cards.card(
            cards.BLUE,
            cards.commands_run(self.commands),
            f"<b>Job {escape(self.id)}: {escape(self.state)}</b>",
            *bars,
            *remarks,
            paste if self.lines else "",
        )


def _part(used: float, requested: float | None, words: str) -> tuple[float | None, str]:
    if not requested:
        return None, words
    return used / requested, f"{_percent(used / requested)}: {words}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
