"""Cut a log into blocks that fit in memory, and find a phrase in a block quickly.

A regular expression is slow on a large text, so it is tried only near the phrase's longest piece.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from labkit.advice.explain.phrases import Phrase, without_labels, words_in
from labkit.text import without_colours

REACH = 500  # search this many characters on each side of a word
# Python prints this, with a whole traceback, and then goes on.
_IGNORED = re.compile(r"Exception ignored .{0,300}\nTraceback .*\n(?: .*\n)++.+")


@dataclass(frozen=True)
class Hit:
    """A place where a block has a phrase."""

    start: int  # of its first line, in the block
    line: str  # if the phrase is wrapped, its lines joined into one
    values: dict[str, str]  # the words that fill the phrase's {names}
    phrase: Phrase


class Block:
    """Some whole lines of a log."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._original, self._first_line = without_colours(text), first_line
        # A progress bar ends its line with \r alone, and an error often follows it.
        self.text = self._original.replace("\r", "\n")
        # This has one byte for each character, so that positions in it also fit `text`.
        self.lowered = self.text.encode("ascii", errors="replace").lower()
        self._words = words_in(self.text)
        self._vocabulary = b" ".join(self._words)  # far shorter than the text, as a rule

    def may_have(self, text: bytes) -> bool:
        """A quick test that fails only if the block lacks this lower-case text."""
        return all(letters in self._vocabulary for letters in re.findall(b"[a-z]+", text))

    def possible(self, phrases: Iterable[Phrase]) -> list[Phrase]:
        """Those of the phrases whose words are all in the block."""
        return [p for p in phrases if p.words <= self._words and self.may_have(p.pieces[0])]

    def line_number(self, position: int) -> int:
        return self._first_line + self._original.count("\n", 0, position)

    def lines_around(self, start: int, end: int) -> tuple[int, int]:
        """Widen a stretch of the text to whole lines, but by no more than REACH on each side."""
        earliest, latest = max(0, start - REACH), min(len(self.text), end + REACH)
        line_end = self.text.find("\n", end, latest)
        line_start = self.text.rfind("\n", earliest, start) + 1 or earliest
        return line_start, latest if line_end < 0 else line_end

    def hits(self, phrase: Phrase) -> Iterator[Hit]:
        """Find each place that has the phrase, in order."""
        done = 0
        position = self.lowered.find(phrase.pieces[0])
        while position >= 0:
            start, end = self.lines_around(max(done, position - REACH), position + REACH)
            if all(self.lowered.find(piece, start, end) >= 0 for piece in phrase.pieces):
                for found in phrase.pattern.finditer(without_labels(self.text[start:end])):
                    first, last = self.lines_around(start + found.start(), start + found.end())
                    if last > done:
                        line = " ".join(filter(None, _stripped(self.text[first:last])))
                        values = dict(zip(phrase.names, found.groups(), strict=True))
                        yield Hit(first, line, values, phrase)
                        done = last
            position = self.lowered.find(phrase.pieces[0], position + REACH // 2)


def _stripped(lines: str) -> Iterator[str]:
    return (line.strip() for line in lines.split("\n"))


def blocks_of(pieces: Iterable[str]) -> Iterator[Block]:
    """Regroup a text's pieces into blocks.

    Each block starts with the last lines of the one before, so that no wrapped message is cut.
    """
    number, again, rest = 1, "", ""
    for piece in pieces:
        rest += piece
        cut = rest.rfind("\n") + 1
        endless = len(rest) - cut > 2 * REACH  # such a line must not fill the memory
        if cut or endless:
            text = _without_ignored_exceptions(again + (rest if endless else rest[:cut]))
            yield Block(text, number)
            again, rest = ("", text[-2 * REACH :]) if endless else (_last_lines(text), rest[cut:])
            number += text.count("\n") - again.count("\n")
    if rest:
        yield Block(_without_ignored_exceptions(again + rest), number)


def _without_ignored_exceptions(text: str) -> str:
    return _IGNORED.sub(lambda found: "\n" * found[0].count("\n"), text)


def _last_lines(text: str) -> str:
    """The whole lines among a text's last REACH characters."""
    return text if len(text) <= REACH else text[-REACH:].partition("\n")[2]
