"""Match a rule's phrases against the lines of a log. docs/rules.md explains how to write one."""

import functools
import re
import string

_GAP = r"\.\.\.|\{\w+\}"
_WORD = r"""[^\s'"`]{1,200}"""
_LETTERS_ONLY = bytes(c if chr(c) in string.ascii_letters else ord(" ") for c in range(256)).lower()


def words_in(text: str) -> set[bytes]:
    """Return the distinct words of a text, in lower case. Using bytes is several times faster."""
    return set(text.encode(errors="replace").translate(_LETTERS_ONLY).split())


class Phrase:
    """The words by which a rule recognises a line, such as "No module named '{name}'".

    A phrase may have gaps: ... stands for any text, and {name} for one word, which is captured.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        # Letters that touch a gap may be only a part of a word.
        whole = re.sub(rf"[A-Za-z]*(?:{_GAP})[A-Za-z]*", " ", self.text)
        self.words = words_in(whole)  # a log that lacks any of these need not be searched
        self.anchor = max(
            re.findall("[a-z]+", re.sub(_GAP, " ", self.text.lower())) or [""], key=len
        )
        self.names = re.findall(r"\{(\w+)\}", self.text)
        if not self.anchor:
            raise ValueError(f"The phrase {text!r} needs at least one word of its own.")
        if len(re.findall(_GAP, self.text)) > 3:
            raise ValueError(f"The phrase {text!r} has more than three gaps. Make it shorter.")

    def match(self, line: str) -> dict[str, str] | None:
        """Return the words that fill the {names}, or None if the line does not have the phrase."""
        found = self._pattern.search(line)
        return dict(zip(self.names, found.groups(), strict=True)) if found else None

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        body = self.text.removeprefix("^").removesuffix("$")
        start = r"^\s*" if self.text.startswith("^") else _edge(body[0], "(?<![a-z])")
        end = r"\s*$" if self.text.endswith("$") else _edge(body[-1], "(?![a-z])")
        middle = "".join(map(_piece, re.split(rf"({_GAP}|\s+)", body)))
        return re.compile(start + middle + end, re.IGNORECASE | re.ASCII)


def _edge(character: str, no_letter_beside: str) -> str:
    return no_letter_beside if character.isalpha() else ""


def _piece(piece: str) -> str:
    if piece == "...":
        return ".{0,200}?"
    if re.fullmatch(_GAP, piece):
        return f"({_WORD})"
    return r"\s+" if piece.isspace() else re.escape(piece)
