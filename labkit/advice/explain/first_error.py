"""Find the first line of a log that reports an error, for a failure that no rule knows.

Later errors are usually effects of the first, and the end of a log is often only the launcher's
account of how it cleaned up.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from labkit.advice.explain.blocks import REACH, Block
from labkit.advice.explain.phrases import Phrase, has_any, without_labels
from labkit.text import printable

# Each sign starts with plain letters, which makes the search fast, and then looks behind them.
_START = r"(?<![^\s\[(|*:>-]{0})"  # at the start of a word that is no part of a file's name
_AFTER_ERROR = (
    r"\w* *:(?: (?! *[-\d.e%]+$)|$)",  # but "error: 0.01" is only a number
    r"(?<=[a-z]error): ",  # the name of an exception
    r"[\]!]| *[(|#]| -+ ",
    r" (?:in|at|while|occurred|near|using|reading|writing|opening|adding) ",
    r"(?<![^\n]error)(?![\w:])",  # at the start of a line
)
_CLEAR_SIGNS = {  # how programs announce an error
    "error": f"(?:{'|'.join(_AFTER_ERROR)})",
    "traceback (most recent call last):": r"\n++(?: .*\n++)++(\S)",  # the line that ends it
    "exception": r"(?::(?: |$)| in thread)",
    "fatal": _START.format("fatal") + r"\b",
    "critical": r"(?::|\]|(?<![^\n]critical) )",
    "panic": ":",
    "assertion": r".{0,200} failed",
    "terminate called": "",
    "severe (": "",
}
_FAINT_SIGNS = {  # words that an error often has, used only if the log has no clear sign
    word: _START.format(word) + rf"(?<!no {word})(?<!\b0 {word})(?![\w=]|: *0\b)"
    for word in (
        *("cannot", "can't", "could not", "couldn't", "unable to", "failed", "failure", "invalid"),
        *("not found", "no such", "does not exist", "denied", "refused", "aborted", "aborting"),
        *("illegal", "unknown", "unrecognized", "undefined", "unexpected", "unreachable", "bad"),
        *("unavailable", "exceeded", "exceeds", "timed out", "not enough", "too many", "missing"),
        *("killed", "fault", "usage:"),
    )
}
_SIGNS = [
    {word.encode(): f"(?m){re.escape(word)}{rest}".encode() for word, rest in signs.items()}
    for signs in (_CLEAR_SIGNS, _FAINT_SIGNS)
]
# Reports that another program has failed
_NO_NEWS = re.compile(
    r"(?i)Exited with exit code|: tasks? [\d,-]+: |CANCELLED AT|\*\*\* \[.*\] Error \d|ld returned"
    r"|exited with non-zero status|Job step aborted|Process exited with error"
)
_PROGRAMS = {  # how a line gives its program away
    r": line \d+: |^\S*(?:sh|slurm_script): \d+: ": "the shell",
    r"^[\w./+-]+\.(?i:c|cc|cpp|cxx|cu|h|hpp|f|f90)[:(][\d:)]+ (?:fatal )?error": "the compiler",
    r"^Exception in thread \"|^java\.": "Java",
    r"^ERROR: LoadError": "Julia",
    r"^Error in \S+.* :": "R",
    r"^\W?Error using ": "MATLAB",
    r"^forrtl:|^Fortran runtime": "a Fortran program",
    r"^terminate called": "a C++ program",
    r"^Lmod ": "Lmod",
}
_TRACEBACK_ENDS = r'File ".*", line \d+.*\n+(?: .*\n+){0,4}\Z'
_NAME_FIRST = (
    r"(?:\[.*?\] )?(?:\S*/)?([a-z][a-z\d_+-]*(?:\.\w+)?)(?:\[\d+\])?: "  # as in "tar: ..."
)
_NOT_NAMES = ("error", "fatal", "critical", "panic", "usage", "exception", "failed", "failure")
LINES_SHOWN = 3  # a message often goes on below its first line


@dataclass(frozen=True)
class ErrorLine:
    """A line of a log that looks like an error."""

    text: str  # the line, and the few that follow it
    source: str  # the log's name
    line: int | None
    program: str | None  # which printed it, if the line shows that


class FirstError:
    """A search for the first error in any number of blocks."""

    def __init__(self, harmless: Sequence[Phrase]) -> None:
        self._harmless = harmless
        self.found: ErrorLine | None = None
        self._wanted = _SIGNS  # the kinds of sign that would be better than what was found

    def read(self, block: Block, source: str, numbered: bool) -> None:
        for kind, signs in enumerate(self._wanted):
            possible = (re.compile(sign) for word, sign in signs.items() if block.may_have(word))
            starts = [self._first_line_with(sign, block) for sign in possible]
            if (start := min((s for s in starts if s is not None), default=None)) is not None:
                lines = block.text[start : start + 1000].replace("\n\n", "\n").split("\n")
                text = printable("\n".join(lines[:LINES_SHOWN]).strip())
                number = block.line_number(start) if numbered else None
                program = program_of(lines[0], block.text[max(0, start - REACH) : start])
                self.found = ErrorLine(text, source, number, program)
                self._wanted = _SIGNS[:kind]
                return

    def _first_line_with(self, sign: re.Pattern[bytes], block: Block) -> int | None:
        end, harmless = 0, block.possible(self._harmless)
        while found := sign.search(block.lowered, end):
            start, end = block.lines_around(*found.span(found.lastindex or 0))
            line = block.text[start:end]
            if not has_any(line, harmless) and not _NO_NEWS.search(line):
                return start
        return None


def program_of(line: str, before: str = "") -> str | None:
    """Name the program that printed a line, if the line or the text before it shows that."""
    line = without_labels(line).strip()
    if re.search(_TRACEBACK_ENDS, without_labels(before)):
        return "Python"
    for pattern, program in _PROGRAMS.items():
        if re.search(pattern, line):
            return program
    named = re.match(_NAME_FIRST, line)
    return named[1] if named and named[1] not in _NOT_NAMES else None
