"""Search text for known causes of failure, a piece at a time, and put the root cause first."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from labkit.advice.explain.phrases import Phrase, words_in
from labkit.advice.explain.rulebook import NAME, Rank, Rule, load_rules
from labkit.text import printable, without_colours

REACH = 500  # of a very long line, look at this many characters on each side of a word
TAIL_LINES, TAIL_CHARACTERS = 20, 4000


@dataclass(frozen=True)
class Cause:
    code: str
    message: str
    fix: str
    evidence: str  # the line that shows it
    source: str  # the file or the command from which that line is
    line: int | None
    rank: Rank


class Search:
    """Read any number of texts, and then ask for `causes`. Each rule counts once."""

    def __init__(self, rules: Sequence[Rule], job_id: str = "ID") -> None:
        self.tail = ""  # the end of the last log that had any text
        self._rules = {rule.code: rule for rule in rules}
        self._job_id = job_id
        self._found: dict[str, Cause] = {}

    def read_log(self, pieces: Iterable[str], source: str, numbered: bool = True) -> None:
        """The lines of a log that is not read from its start cannot be numbered."""
        end = ""
        for first_line, block in _blocks(pieces):
            self._read(block, source, first_line if numbered else None)
            end = (end + block)[-TAIL_CHARACTERS:]
        if end.strip():
            self.tail = "\n".join(end.rstrip().split("\n")[-TAIL_LINES:])

    def read_reply(self, text: str, source: str) -> None:
        self._read(without_colours(text), source, None)

    def add(self, code: str, evidence: str, source: str) -> None:
        """A cause that shows in numbers or in a missing file, and not in any line."""
        self._found.setdefault(code, self._cause(self._rules[code], {}, evidence, source, None))

    def causes(self) -> list[Cause]:
        codes = list(self._found)  # as they happened
        codes = [c for n, c in enumerate(codes) if self._rules[c].followed_by in (None, *codes[n:])]
        explained = {other for code in codes for other in self._rules[code].explains}
        causes = [self._found[code] for code in codes if code not in explained]
        if any(cause.rank in ("verdict", "cause") for cause in causes):
            causes = [cause for cause in causes if cause.rank != "symptom"]
        # Sorting is stable, so within a rank the first to happen stays first.
        return sorted(causes, key=lambda cause: get_args(Rank).index(cause.rank))

    def _read(self, block: str, source: str, first_line: int | None) -> None:
        words = words_in(block)
        # One byte for each character, so that a position means the same in both.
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
        # A student will paste the fix, so a word from the log must stay one word there.
        quoted = {name: shlex.quote(word) for name, word in values.items()}
        message, fix = _fill(rule.message, values), _fill(rule.fix, quoted)
        return Cause(rule.code, message, fix, printable(evidence.strip()), source, line, rule.rank)


def shows_an_error(causes: Iterable[Cause]) -> bool:
    """Most symptoms may be harmless, such as an `rm` that finds no file. A traceback is not."""
    return any(c.rank in ("verdict", "cause") or c.code == "python-exception" for c in causes)


def causes_in_reply(text: str) -> list[Cause]:
    search = Search(load_rules())
    search.read_reply(text, "reply")
    return search.causes()


def _fill(text: str, values: dict[str, str]) -> str:
    return re.sub(NAME, lambda gap: values.get(gap[1], gap[1].upper()), text)


def _blocks(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The same text, cut at line ends, with the number of each block's first line."""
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
    """Where the first line with the phrase starts, that line, and the words for its {names}."""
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
