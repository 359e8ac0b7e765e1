"""Match a rule's phrases against the lines of a log. docs/rules.md explains how to write one."""

import functools
import re
import string
from collections.abc import Sequence

_GAP = re.compile(r"(\.\.\.|\{\w+\})")
_WORD = r"""[^\s'"`]{1,200}"""
_LETTERS_ONLY = bytes(c if chr(c) in string.ascii_letters else ord(" ") for c in range(256)).lower()
# What srun --label, mpirun --tag-output and PyTorch put before each line of a rank.
_LABEL = re.compile(r"(?m)^(?: *\d+: |\[(?:rank|default)?[\d,]+\](?:<std...>)?:? ?)+")


def words_in(text: str) -> set[bytes]:
    """Return the distinct words of a text, in lower case. Using bytes is several times faster."""
    return set(text.encode(errors="replace").translate(_LETTERS_ONLY).split())


def without_labels(text: str) -> str:
    """Replace the rank's label at the start of each line with as many spaces."""
    return _LABEL.sub(lambda label: " " * len(label[0]), text)


class Phrase:
    """The words by which a rule recognises a line, such as "No module named '{name}'".

    A phrase may have gaps: ... stands for any text, and {name} for one word, which is captured.
    A space also matches a line break, because many programs wrap their messages.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._body = self.text.removeprefix("^").removesuffix("$")
        parts = _GAP.split(self._body)
        if len(parts[1::2]) > 3:
            raise ValueError(f"The phrase {text!r} has more than three gaps. Make it shorter.")
        if not words_in(" ".join(parts[::2])):
            raise ValueError(f"The phrase {text!r} needs at least one word of its own.")
        self.names = [gap[1:-1] for gap in parts[1::2] if gap != "..."]
        # A log that lacks any of these need not be searched. Letters that touch a gap may be only
        # a part of a word, so such words are marked, and left out.
        self.words = {word for word in words_in("QQ".join(parts[::2])) if b"qq" not in word}
        # What stands between the spaces and the gaps, the longest first
        pieces = " ".join(parts[::2]).encode("ascii", errors="replace").lower().split()
        self.pieces = sorted(pieces, key=len, reverse=True)

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        """The phrase as a regular expression, with a group for each {name}."""
        start = r"^[ \t]*" if self.text.startswith("^") else _edge(self._body[0], "(?<![a-z])")
        end = r"[ \t]*$" if self.text.endswith("$") else _edge(self._body[-1], "(?![a-z])")
        pieces = (piece for part in _GAP.split(self._body) for piece in re.split(r"(\s+)", part))
        flags = re.IGNORECASE | re.ASCII | re.MULTILINE
        return re.compile(start + "".join(map(_piece, pieces)) + end, flags)


def has_any(line: str, phrases: Sequence[Phrase]) -> bool:
    """Whether one line has any of these phrases."""
    line, words = without_labels(line), words_in(line)
    return any(phrase.words <= words and phrase.pattern.search(line) for phrase in phrases)


def _edge(character: str, no_letter_beside: str) -> str:
    return no_letter_beside if character.isalpha() else ""


def _piece(piece: str) -> str:
    if piece == "...":
        return ".{0,200}?"
    if _GAP.fullmatch(piece):
        return f"({_WORD})"
    return r"\s+" if piece.isspace() else re.escape(piece)
