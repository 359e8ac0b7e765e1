"""Search logs and replies for known causes of failure, and list the root cause first.

A log is read one piece at a time, so that a huge one does not fill the memory.
"""

import difflib
import itertools
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from labkit.advice.explain.blocks import Block, Hit, blocks_of
from labkit.advice.explain.first_error import ErrorLine, FirstError
from labkit.advice.explain.phrases import Phrase, has_any
from labkit.advice.explain.rulebook import NAME, Rank, Rule, load_rules
from labkit.text import printable, without_colours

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
        self.logs: list[str] = []  # the names of the logs that were read
        self._rules = {rule.code: rule for rule in rules if rule.rank != "harmless"}
        self._job_id = job_id
        self._found: dict[str, Cause] = {}
        self._places: dict[str, tuple[int, int]] = {}  # of each cause: which text, and which line
        self._texts = itertools.count()
        # A harmless rule hides lines only from the rules before it, and so not from a site's own.
        self._harmless: dict[str, tuple[Phrase, ...]] = {}
        later: tuple[Phrase, ...] = ()
        for rule in reversed(rules):
            self._harmless[rule.code] = () if rule.rank in ("verdict", "remark") else later
            later += rule.match if rule.rank == "harmless" else ()
        self._first_error = FirstError(harmless=later)

    @property
    def first_error(self) -> ErrorLine | None:
        """The first line of the logs that looks like an error, whether or not a rule knows it."""
        return self._first_error.found

    def read_log(self, pieces: Iterable[str], source: str, numbered: bool = True) -> None:
        """Search a log. Pass `numbered=False` if the pieces do not begin at its first line."""
        self.logs.append(source)
        text, end = next(self._texts), ""

        def keeping_the_end(piece: str) -> str:
            nonlocal end
            end = (end + piece[-TAIL_CHARACTERS:])[-TAIL_CHARACTERS:]
            return piece

        for block in blocks_of(map(keeping_the_end, pieces)):
            self._read(block, text, source, numbered)
            self._first_error.read(block, source, numbered)
        if end.strip():
            self.tail = "\n".join(without_colours(end).rstrip().split("\n")[-TAIL_LINES:])

    def read_reply(self, text: str, source: str) -> None:
        """Search what a command printed. `source` names the command."""
        self._read(Block(text), next(self._texts), source, numbered=False)

    def add(self, code: str, evidence: str, source: str) -> None:
        """Record a cause that no line of text shows, such as a missing file."""
        self._found.setdefault(code, self._cause(self._rules[code], {}, evidence, source, None))
        self._places.setdefault(code, (next(self._texts), 0))

    def causes(self) -> list[Cause]:
        """Return the causes that were found, the root cause first.

        A cause that another one explains is left out, and so are symptoms once a real cause is
        known.
        """
        rules, places = self._rules, self._places
        codes = sorted(self._found, key=places.__getitem__)  # in the order in which they happened
        codes = [c for n, c in enumerate(codes) if rules[c].followed_by in (None, *codes[n:])]
        explained = {other for code in codes for other in rules[code].explains}
        taken = {places[code] for code in codes if not rules[code].general}
        explained |= {code for code in codes if rules[code].general and places[code] in taken}
        causes = [self._found[code] for code in codes if code not in explained]
        if any(cause.rank in ("verdict", "cause") for cause in causes):
            causes = [cause for cause in causes if cause.rank != "symptom"]
        # Sorting is stable, so within a rank the first to happen stays first.
        return sorted(causes, key=lambda cause: get_args(Rank).index(cause.rank))

    def _read(self, block: Block, text: int, source: str, numbered: bool) -> None:
        hits = []
        for rule in (rule for code, rule in self._rules.items() if code not in self._found):
            possible = block.possible(rule.match)
            if found := [hit for p in possible if (hit := self._first_hit(rule, p, block))]:
                hits.append((min(found, key=lambda hit: hit.start), rule))
        # Of two rules that match one line, the one with the longer phrase knows more.
        for hit, rule in sorted(hits, key=lambda pair: (pair[0].start, -len(pair[0].phrase.text))):
            number = block.line_number(hit.start)
            shown = number if numbered else None
            self._found[rule.code] = self._cause(rule, hit.values, hit.line, source, shown)
            self._places[rule.code] = text, number

    def _first_hit(self, rule: Rule, phrase: Phrase, block: Block) -> Hit | None:
        harmless = self._harmless[rule.code]
        if has_any(phrase.text.lstrip("^"), harmless):
            harmless = ()  # "Warning: Identity file" is meant for a line that looks harmless
        against = block.possible(rule.unless + harmless)
        return next((hit for hit in block.hits(phrase) if not has_any(hit.line, against)), None)

    def _cause(
        self, rule: Rule, values: dict[str, str], evidence: str, source: str, line: int | None
    ) -> Cause:
        values = {"id": self._job_id} | {name: printable(word) for name, word in values.items()}
        # A student will paste the fix into a shell, so quote every word that comes from the log.
        quoted = {name: shlex.quote(word) for name, word in values.items()}
        message, fix = _fill(rule.message, values), _fill(rule.fix, quoted)
        if meant := _meant(values.get("name", ""), rule.spellings):
            fix = f"Did you mean `{meant}`? If so, correct the spelling. If not: {fix}"
        return Cause(rule.code, message, fix, printable(evidence.strip()), source, line, rule.rank)


def shows_an_error(causes: Iterable[Cause]) -> bool:
    """Whether these causes prove that something failed.

    Most symptoms do not, because they may be harmless, such as an `rm` that finds no file. A Python
    traceback is the exception.
    """
    return any(c.rank in ("verdict", "cause") or c.code.startswith("python-") for c in causes)


def causes_in_reply(text: str) -> list[Cause]:
    """Return the known causes in a command's reply, such as an error message from sbatch."""
    search = Search(load_rules())
    search.read_reply(text, "reply")
    return search.causes()


def _fill(text: str, values: dict[str, str]) -> str:
    return re.sub(NAME, lambda gap: values.get(gap[1], gap[1].upper()), text)


def _meant(word: str, spellings: Sequence[str]) -> str | None:
    """The well-known name that a word nearly is. A version, as in python3.12, is no mistake."""
    if word in spellings or word.rstrip("0123456789.-") in spellings:
        return None
    by_lower_case = {name.lower(): name for name in spellings if abs(len(name) - len(word)) <= 2}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.8)
    return by_lower_case[close[0]] if close else None
