"""Search logs and replies for known causes of failure, and list the root cause first.

A log is read one piece at a time, so that a huge one does not fill the memory.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from labkit.advice.explain.phrases import Phrase, words_in
from labkit.advice.explain.rulebook import NAME, Rank, Rule, load_rules
from labkit.text import printable, without_colours

REACH = 500  # in a very long line, search this many characters on each side of a word
TAIL_LINES, TAIL_CHARACTERS = 20, 4000


@dataclass(frozen=True)
class Cause:
    """One reason why a job failed or is waiting, with its evidence and its fix."""

    code: str
    message: str
    fix: str
    evidence: str  # the line that shows it
    source: str  # the file or the command that the line comes from
    line: int | None
    rank: Rank


class Search:
    """A search for causes in any number of texts.

    Give it the texts with `read_log` and `read_reply`, and then call `causes`. Only the first match
    of each rule is kept.
    """

    def __init__(self, rules: Sequence[Rule], job_id: str = "ID") -> None:
        self.tail = ""  # the end of the last log that had any text
        self._rules = {rule.code: rule for rule in rules}
        self._job_id = job_id
        self._found: dict[str, Cause] = {}

    def read_log(self, pieces: Iterable[str], source: str, numbered: bool = True) -> None:
        """Search a log. Pass `numbered=False` if the pieces do not begin at its first line."""
        end = ""
        for first_line, block in _blocks(pieces):
            self._read(block, source, first_line if numbered else None)
            end = (end + block)[-TAIL_CHARACTERS:]
        if end.strip():
            self.tail = "\n".join(end.rstrip().split("\n")[-TAIL_LINES:])

    def read_reply(self, text: str, source: str) -> None:
        """Search what a command printed. `source` names the command."""
        self._read(without_colours(text), source, None)

    def add(self, code: str, evidence: str, source: str) -> None:
        """Record a cause that no line of text shows, such as a missing file."""
        self._found.setdefault(code, self._cause(self._rules[code], {}, evidence, source, None))

    def causes(self) -> list[Cause]:
        """Return the causes that were found, the root cause first.

        A cause that another one explains is left out, and so are symptoms once a real cause is
        known.
        """
        codes = list(self._found)  # in the order in which they happened
        codes = [c for n, c in enumerate(codes) if self._rules[c].followed_by in (None, *codes[n:])]
        explained = {other for code in codes for other in self._rules[code].explains}
        causes = [self._found[code] for code in codes if code not in explained]
        if any(cause.rank in ("verdict", "cause") for cause in causes):
            causes = [cause for cause in causes if cause.rank != "symptom"]
        # Sorting is stable, so within a rank the first to happen stays first.
        return sorted(causes, key=lambda cause: get_args(Rank).index(cause.rank))

    def _read(self, block: str, source: str, first_line: int | None) -> None:
        words = words_in(block)
        # `lowered` has one byte for each character, so that positions in it also fit `block`.
        # A progress bar ends its line with \r alone, and an error often follows it.
        lowered = block.encode("ascii", errors="replace").lower().replace(b"\r", b"\n")
        hits = []
        for rule in (rule for code, rule in self._rules.items() if code not in self._found):
            possible = (phrase for phrase in rule.match if phrase.words <= words)
            if found := [hit for p in possible if (hit := _first_hit(rule, p, block, lowered))]:
                hits.append((min(found, key=lambda hit: hit[0]), rule))
        for (start, line, values), rule in sorted(hits, key=lambda pair: pair[0][0]):
            number = first_line and first_line + block.count("\n", 0, start)
            self._found[rule.code] = self._cause(rule, values, line, source, number)

    def _cause(
        self, rule: Rule, values: dict[str, str], evidence: str, source: str, line: int | None
    ) -> Cause:
        values = {"id": self._job_id} | {name: printable(word) for name, word in values.items()}
        # A student will paste the fix into a shell, so quote every word that comes from the log.
        quoted = {name: shlex.quote(word) for name, word in values.items()}
        message, fix = _fill(rule.message, values), _fill(rule.fix, quoted)
        return Cause(rule.code, message, fix, printable(evidence.strip()), source, line, rule.rank)


def shows_an_error(causes: Iterable[Cause]) -> bool:
    """Whether these causes prove that something failed.

    Most symptoms do not, because they may be harmless, such as an `rm` that finds no file. A Python
    traceback is the exception.
    """
    return any(c.rank in ("verdict", "cause") or c.code == "python-exception" for c in causes)


def causes_in_reply(text: str) -> list[Cause]:
    """Return the known causes in a command's reply, such as an error message from sbatch."""
    search = Search(load_rules())
    search.read_reply(text, "reply")
    return search.causes()


def _fill(text: str, values: dict[str, str]) -> str:
    return re.sub(NAME, lambda gap: values.get(gap[1], gap[1].upper()), text)


def _blocks(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Regroup a text's pieces into blocks of whole lines, each with its first line's number."""
    number, rest = 1, ""
    for piece in pieces:
        text = rest + piece
        cut = text.rfind("\n") + 1
        if len(text) - cut > 2 * REACH:  # an endless line must not fill the memory
            block, rest = text, text[-2 * REACH :]
        else:
            block, rest = text[:cut], text[cut:]
        yield number, without_colours(block)
        number += block.count("\n")
    yield number, without_colours(rest)


def _first_hit(
    rule: Rule, phrase: Phrase, block: str, lowered: bytes
) -> tuple[int, str, dict[str, str]] | None:
    """Find the first line that has the phrase.

    Return where the line starts, the line itself, and the words that fill the phrase's {names}.
    """
    anchor = phrase.anchor.encode()
    position = lowered.find(anchor)
    while position >= 0:
        earliest, latest = max(0, position - REACH), position + REACH
        start = lowered.rfind(b"\n", earliest, position) + 1 or earliest
        line = block[start:latest].partition("\n")[0].partition("\r")[0]
        values = phrase.match(line) if phrase.words <= words_in(line) else None
        if values is not None and all(other.match(line) is None for other in rule.unless):
            return start, line, values
        position = lowered.find(anchor, min(start + len(line), position + REACH // 2))
    return None
