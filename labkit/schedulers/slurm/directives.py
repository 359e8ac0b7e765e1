"""Find the #SBATCH directives in a script, and split them into words as sbatch does."""

import re
from dataclasses import dataclass, field

from labkit.errors import BadInput
from labkit.model.script import Problem
from labkit.schedulers.slurm.sbatch_options import Refused
from labkit.text import DASHES, SPACES

MOST_DIRECTIVE_WORDS = 2000

Words = list[tuple[int, str]]  # each word comes with the number of its line

# One piece of a directive: quoted text, an escaped character, plain text, or spaces.
# Debian 12's Python 3.11.2 gets possessive groups, (...)*+, wrong, so there are none here.
_PIECE = re.compile(
    r"""(?P<quoted>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')
      | \\(?P<escaped>.?) | (?P<plain>[^\s"'\\\#]+) | (?P<spaces>\s+)""",
    re.VERBOSE | re.ASCII,
)
# A line that was probably meant as a directive, but is misplaced or misspelt. ##SBATCH does not
# match, because that is the usual way to switch a directive off on purpose.
_NEARLY_A_DIRECTIVE = re.compile(
    rf"(?i)[\s{SPACES}]*+#[\s!{SPACES}]*+([S$] ?[BATCH]{{3,6}}|BATCH|SLURM(?= -+\w+=)):?"
    rf"([\s{SPACES}]+[-{DASHES}]|--)"
)
_HOW_TO_SUBMIT = re.compile(r"\s*#\s+sbatch\s.*\s[\w./-]+\.(sh|slurm|sbatch|job|sl)\b")  # a comment
_BLANK = " \t\r\f\v"


@dataclass
class Lines:
    """A script's lines, sorted into directives, commands, and directives that sbatch ignores."""

    # The words of each component. Only a heterogeneous job has more than one.
    components: list[Words] = field(default_factory=lambda: [[]])
    commands: list[str] = field(default_factory=list)
    ignored: list[int] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    words_read: int = 0

    def words_of(self, number: int, directive: str) -> Words:
        """Split the directive on line `number` into words. A mistake is added to `problems`."""
        try:
            words = _split(directive)
        except Refused as refused:
            self.problems.append(Problem(number, *refused.args))
            words = []
        self.words_read += len(words) or 1
        if self.words_read > MOST_DIRECTIVE_WORDS:
            raise BadInput(f"This script has over {MOST_DIRECTIVE_WORDS} options. Remove some.")
        return [(number, word) for word in words]


def sort_lines(lines: list[str]) -> Lines:
    """Sort a script's lines. As in sbatch, directives count only before the first command."""
    found = Lines()
    for number, line in enumerate(lines, start=1):
        if not found.commands and (start := re.match("#SBATCH|#SLURM", line)):
            _add_directive(found, found.words_of(number, line[start.end() :]))
        elif _NEARLY_A_DIRECTIVE.match(line) and not _HOW_TO_SUBMIT.match(line):
            found.ignored.append(number)
        elif line.strip(_BLANK)[:1] not in ("", "#"):
            found.commands.append(line.strip(_BLANK))
    return found


def _add_directive(found: Lines, words: Words) -> None:
    for position, (number, word) in enumerate(words):
        if word.lower() not in ("hetjob", "packjob"):
            found.components[-1].append((number, word))
        elif position == 0:
            found.components.append([])
        else:
            return


def _split(directive: str) -> list[str]:
    """Split a directive into words.

    sbatch reads quotes much as a shell does. But it expands nothing, and a # starts a comment even
    in the middle of a word.
    """
    words: list[list[str]] = [[]]
    position = 0
    while piece := _PIECE.match(directive, position):
        position = piece.end()
        if piece["quoted"]:
            words[-1].append(re.sub(r"\\(.)", r"\1", piece["quoted"][1:-1]))
        elif not piece["spaces"]:
            words[-1].append(piece["plain"] or piece["escaped"])
        elif words[-1] and not any(words[-1]):
            break  # sbatch takes an empty word, "", for the end of the line
        else:
            words.append([])
    else:
        if directive[position:].startswith(("'", '"')):
            what = "A quote is opened and never closed."
            raise Refused("unmatched-quote", what, "Close it, or remove it.")
    return [word for pieces in words if (word := "".join(pieces))]
