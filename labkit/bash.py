"""Read bash without running it: which commands a script has, and which programs they start.

This is labkit's only reader of bash. It never refuses a script, because `labkit check` must also
make sense of a broken one. It does not know what a variable or another file holds.

We measured tree-sitter-bash 0.25 as an alternative. It found syntax errors in 29 of 810 scripts
that bash accepts, lost the commands after several kinds of here-document, and took 275 MB for a
pipeline of 8 KiB. It is also missing from conda-forge, so labkit has this small reader instead.
"""

import functools
import re
import shlex
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

MOST_CHARACTERS_OF_COMMANDS = 2**19  # a longer script holds data, not commands
MOST_NESTING = 40  # of quotes and $(...) inside each other; reading stops at anything deeper


@dataclass(frozen=True)
class Variable:
    """One use of a variable, such as $NAME or ${NAME:-1}."""

    name: str
    is_tested: bool  # as in [ -z "$NAME" ], which asks whether it is set
    has_default: bool  # as in ${NAME:-1}
    is_fallback: bool  # as in ${OTHER:-$NAME}
    is_for_later: bool  # as in '$NAME' or \$NAME, which only a later shell can expand

    @property
    def is_needed(self) -> bool:
        """Whether this shell puts the value here, and makes no allowance for there being none."""
        return not (self.is_tested or self.has_default or self.is_fallback or self.is_for_later)


@dataclass
class Command:
    """One command. For `if A=1 nice /bin/ls -l > out`, `program` is ls and `arguments` is [-l]."""

    line: int
    # All its words, with their quotes. What is inside $(...) is left out, as a Command of its own.
    words: list[str] = field(default_factory=list)
    program: str = ""  # empty for a plain assignment; for, case, done and the like also count
    arguments: list[str] = field(default_factory=list)
    here_documents: list[str] = field(default_factory=list)
    here_document_line: int = 0  # where the text of the last of them starts
    in_background: bool = False
    has_array: bool = False  # as in NAME=(a b c)
    is_piped: bool = False  # whether its output goes to the next command
    is_nested: bool = False  # in an if, a loop, a function or ( ), or after && or ||
    is_substituted: bool = False  # whether it is inside $(...), <(...) or backticks

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def only_prints(self) -> bool:
        return self.program in ("echo", "printf")

    @property
    def only_logs(self) -> bool:
        """Whether it prints to the job's log, and not into a file, a pipe or a variable."""
        return self.only_prints and not (self.is_substituted or self.is_piped or ">" in self.text)

    @property
    def assigned(self) -> set[str]:
        """The names that get a value here: by NAME=value, also inside an option, or in a loop."""
        if self.program in ("for", "select", "read", "mapfile", "readarray", "getopts"):
            return set(takewhile(lambda word: word != "in", self.arguments))
        pattern = r"\$\{(\w++):?=" if self.only_prints else r"(?<![\w$])(\w++)[+:]?="
        return set(re.findall(pattern, self.text))

    @functools.cached_property
    def variables(self) -> list[Variable]:
        """Every use of a variable in the command's words."""
        is_test = self.program in ("[", "[[", "test")
        asks_if_set = is_test and not {"-n", "-z", "-v", '""', "''"}.isdisjoint(self.words)
        found: list[Variable] = []
        for before, word in pairwise(["", *self.words]):
            takes_a_name = is_test and before == "-v"
            found += _variables_in(f"${unquoted(word)}" if takes_a_name else word, asks_if_set)
        return found


_USE = re.compile(
    r"""(?P<quote>['"]) | \\[^$] | (?P<sum>\(\([^()]*+)
      | (?P<fallback>:-)? (?P<escape>\\)? \$ (?P<brace>\{)? (?P<name>\w+)
        (?=(?P<default>:?[-=?+])?)""",
    re.VERBOSE,
)


def _variables_in(word: str, is_tested: bool) -> Iterator[Variable]:
    quote = ""
    for use in _USE.finditer(word):
        if use["quote"] and quote in ("", use["quote"]):
            quote = "" if quote else use["quote"]
        elif use["sum"]:  # inside (( )), a name needs no $
            named = re.sub(r"(?<![\w${])(?=[A-Za-z_])", "$", use["sum"][2:])
            yield from _variables_in(quote + named, is_tested)
        elif use["name"]:
            has_default = bool(use["brace"] and use["default"])
            is_for_later = quote == "'" or bool(use["escape"])
            yield Variable(use["name"], is_tested, has_default, bool(use["fallback"]), is_for_later)


@dataclass(frozen=True)
class Shell:
    """A script's commands in the order in which bash reaches them, and its lines with comments."""

    commands: list[Command] = field(default_factory=list)
    comment_lines: set[int] = field(default_factory=set)


def read_shell(text: str) -> Shell:
    """Find the commands in some bash, including those in loops, functions and $(...)."""
    shell = Shell()
    _Reader(text, shell).read_commands()
    return shell


# Questions about a script

LAUNCHER = re.compile(r"(s|ib|ap|orte|prte)run|mpi(run|exec)([.-](?!py\b|sh\b)[\w-]+)?")
_SHELLS = ("bash", "sh", "dash", "ksh", "zsh")


def programs_in(text: str, depth: int = 3) -> set[str]:
    """The programs that some bash can start, also through eval, bash -c and xargs."""
    programs = set()
    for command in read_shell(text).commands if depth else []:
        programs.add(command.program)
        for script in _scripts_run_by(command):
            programs |= programs_in(script, depth - 1)
    return programs - {""}


def _scripts_run_by(command: Command) -> Iterator[str]:
    """The bash that a command is given to run, as an argument or as a here-document."""
    words = [command.program, *map(unquoted, command.arguments)]
    if command.program == "eval":
        yield " ".join(words[1:])
    elif command.program == "xargs":
        yield " ".join(command.arguments[_past_options(words, 1, "adEILnPs") - 1 :])
    elif shells := [n for n, word in enumerate(words) if word.rpartition("/")[2] in _SHELLS]:
        script = _past_options(words, shells[0] + 1, "oO")
        has_c = any(re.fullmatch(r"-(?=\w*c)\w+", word) for word in words[shells[0] : script])
        if not command.only_prints:
            yield from words[script : script + 1] if has_c else command.here_documents


def has_launcher(text: str) -> bool:
    """Whether some bash starts its own tasks, with srun, mpirun or the like."""
    return any(map(LAUNCHER.fullmatch, programs_in(text)))


def may_need(program: str, text: str, depth: int = 4) -> bool:
    """Whether some bash may run this program or look it up. When in doubt, the answer is yes.

    Any quoted text or here-document may be a script for later, so those are read too.
    """
    if program not in text or not depth:
        return program in text
    for command in read_shell(text).commands:
        looked_up = command.arguments if command.program in ("type", "command", "eval") else []
        quoted = [unquoted(word) for word in command.words if word.endswith(("'", '"'))]
        if program in (command.program, *looked_up) or any(
            may_need(program, script, depth - 1) for script in quoted + command.here_documents
        ):
            return True
    return False


def lines_of(text: str) -> list[str]:
    """The lines that are neither blank nor comments. A line that ends in \\ joins the next."""
    lines = map(str.strip, text.replace("\\\n", "").split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def as_one_program(command: str) -> str:
    """The command in a form that can follow a launcher.

    A launcher starts one program, and knows nothing of pipes or variables. So a command that has
    any of bash's special characters is wrapped in `bash -ec`.
    """
    is_plain = re.fullmatch(r"[\w./][\w./+-]*( [^\n;&|<>$`()#]*)?", command)
    return command if is_plain else f"bash -ec {shlex.quote(command)}"


# Finding a command's program

_ASSIGNMENT = re.compile(r"\w+(\[.*\])?\+?=", re.DOTALL)
# Programs that only start another one, each with the letters of its options that take a value.
_WRAPPERS = {"env": "uC", "exec": "a", "nice": "n", "stdbuf": "ioe", "time": "fo", "timeout": "ks"}
_WRAPPERS |= dict.fromkeys(["builtin", "command", "nohup", "setsid", "taskset"], "")
_LONG_OPTIONS_WITH_A_VALUE = "--unset --chdir --adjustment --format --output --kill-after --signal"


def _program_and_arguments(words: list[str]) -> tuple[str, list[str]]:
    """Skip assignments, and wrappers such as `timeout 60`, to reach the program itself."""
    place = 0
    while place < len(words):
        word, place = words[place], place + 1
        if _ASSIGNMENT.match(word):
            continue
        name = unquoted(word).rpartition("/")[2]
        only_looks_up = name == "command" and words[place : place + 1] in (["-v"], ["-V"])
        if name not in _WRAPPERS or only_looks_up:
            return name, words[place:]
        place = _past_options(words, place, _WRAPPERS[name])
        if name in ("timeout", "taskset"):  # the time or the CPUs come before the program
            place += 1
    return "", []


def _past_options(words: list[str], place: int, letters_with_a_value: str) -> int:
    """The place of the first word, from `place` on, that is neither an option nor its value."""
    while place < len(words) and (option := words[place]).startswith("-"):
        if option.startswith("--"):
            has_value = option in _LONG_OPTIONS_WITH_A_VALUE.split()
        else:  # in -n5 or -oL, the value is part of the same word
            letters = [letter in letters_with_a_value for letter in option]
            has_value = letters[-1] and not any(letters[:-1])
        place += 2 if has_value else 1
    return place


def unquoted(word: str) -> str:
    """A word without its quotes and backslashes. Its variables stay as they are."""

    def inside(found: re.Match[str]) -> str:
        return found[1] or found[2] or re.sub(r'\\([$`"\\])', r"\1", found[3] or "")

    return re.sub(r"""(?s)\\(.)|\$?'([^']*)'|\$?"((?:\\.|[^"\\])*)["]""", inside, word)


# Splitting a script into words and commands

_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "function"}
# Blanks, perhaps a comment, and then the next token. Of a word, it matches only the start.
_TOKEN = re.compile(
    r"""(?: [ \t\r\f\v] | \\\n )* (?P<comment> \#.* )?
        (?: (?P<redirection> (?: [0-9]++ | \{\w++\} )? (?: <<[<-]? | [<>][&>] | >\| | [<>](?!\() )
                           | &>>? )
          | (?P<operator> ;;&? | ;& | && | \|[|&]? | \([ ]*\) | [\n;&()] | \Z )
          | (?P<word>) )""",
    re.VERBOSE | re.ASCII,
)
_EXPANSION = r"\\. | `(?:\\.|[^`\\])*` | \$[$({\[]"
_QUOTE = r"""\$'(?:\\.|[^'\\])*' | '[^']*' | ["]"""
_SUBSCRIPT = r"""\[ [^][\n`'"(]*+ \] (?=\+?=)"""  # as in list[1 << n]=5
# For each kind of text: a pattern for its end, and one for whatever else is special inside it.
_TEXTS = {
    "word": (r"(?=[\s;&|()<>])", rf"{_EXPANSION} | {_QUOTE} | [<>?*+@!]\( | {_SUBSCRIPT}"),
    "here-document": (r"\Z", _EXPANSION),
    '"': ('"', _EXPANSION),
    "{": (r"\}", rf"{_EXPANSION} | {_QUOTE}"),
    "(": (r"\)", rf"{_EXPANSION} | {_QUOTE} | \("),
    "[": (r"\]", rf"{_EXPANSION} | {_QUOTE} | \["),
}
_CLOSERS = {'"': '"', "{": "}", "(": ")", "[": "]"}


@functools.cache
def _special_in(kind: str) -> re.Pattern[str]:
    end, special = _TEXTS[kind]
    return re.compile(rf"{special} | (?P<end> {end} | \Z)", re.VERBOSE | re.ASCII | re.DOTALL)


class _Reader:
    """Goes through a text once, from left to right, and adds what it finds to `shell`."""

    def __init__(self, text: str, shell: Shell, first_line: int = 1, depth: int = 0) -> None:
        self.text, self.shell, self.first_line, self.depth = text, shell, first_line, depth
        self.position = 0
        self.line_ends = [found.start() for found in re.finditer("\n", text)]
        self.last_closer = {opener: text.rfind(closer) for opener, closer in _CLOSERS.items()}
        # Here-documents whose text starts on the next line: the command, operator and delimiter.
        self.awaited: list[tuple[Command, str, str]] = []

    @property
    def line(self) -> int:
        return self.first_line + bisect_left(self.line_ends, self.position)

    def read_commands(self) -> None:
        """Read up to the end of the text, or to the ) that closes the current $(."""
        open_brackets = open_cases = open_blocks = 0
        is_chained = False
        while self.position < len(self.text):
            command, ending = self._command()
            open_blocks = max(0, open_blocks + _blocks_opened(command))
            command.is_piped = ending in ("|", "|&")
            command.is_nested = is_chained or open_blocks > 0 or open_brackets > 0
            is_chained = ending in ("&&", "||") or (is_chained and not command.words)
            if command.words and ending != "()":  # NAME() only defines a function
                self.shell.commands.append(command)
            open_cases += (ending == "case") - (command.program == "esac")
            if ending == "&" and self.shell.commands:
                self.shell.commands[-1].in_background = True
            elif ending == "\n":
                self._here_documents()
            elif ending in ("case", ";;", ";&", ";;&") and open_cases > 0:
                self._skip_case_pattern()
            elif ending == ")" and not open_brackets and self.depth:
                return
            open_brackets += (ending == "(") - (ending == ")")

    def _command(self) -> tuple[Command, str]:
        """Read one command. Also return what ended it, such as ; or &."""
        self._peek()  # so that `line` is that of the first word
        command = Command(self.line, is_substituted=self.depth > 0)
        proper: list[str] = []  # its words without keywords, redirections and an array's items
        while True:
            kind, token = self._token(may_be_arithmetic=proper in ([], ["for"]))
            # Between [[ and ]], operators such as && and < are ordinary words.
            in_test = proper[:1] == ["[["] and proper[-1] != "]]" and token not in (";", "")
            if kind == "operator" and not in_test:
                break
            command.words.append(token)
            if kind == "redirection" and not in_test:
                self._redirection(command, token)
                continue
            if token in ("then", "do") and _needs_no_semicolon(proper):
                proper.clear()
            if proper or not _is_keyword(command.words):
                proper.append(token)
            if token.endswith("=") and self.text.startswith("(", self.position):
                command.words += self._array_items()
                command.has_array = True
            if len(proper) == 2 and proper[0] == "case":
                token = "case"  # `case WORD` is followed by patterns, not by arguments
                break
        command.program, command.arguments = _program_and_arguments(proper)
        return command, token

    def _peek(self) -> tuple[str, str]:
        """Go past blanks and a comment. Return the next token's kind and, unless a word, itself."""
        found = _TOKEN.match(self.text, self.position)
        assert found and found.lastgroup  # its last choice matches anywhere
        self.position = found.start(found.lastgroup)
        if found["comment"]:
            self.shell.comment_lines.add(self.line)
        return found.lastgroup, found[found.lastgroup]

    def _token(self, may_be_arithmetic: bool = False) -> tuple[str, str]:
        """Read the next word, redirection or operator, and return its kind and its text."""
        kind, token = self._peek()
        is_arithmetic = may_be_arithmetic and self._is_arithmetic(self.position)
        self.position += len(token)
        if is_arithmetic:
            return "word", token + self._text("(")
        if kind == "word":
            return kind, self._text("word")
        return kind, token.replace(" ", "")

    def _redirection(self, command: Command, operator: str) -> None:
        """Read the file name or the here-document's delimiter that follows > or <<."""
        if self._peek()[0] == "word":
            command.words.append(self._token()[1])
            if operator.endswith(("<<", "<<-")) and not operator.endswith("<<<"):
                self.awaited.append((command, operator, command.words[-1]))

    def _array_items(self) -> list[str]:
        """Read the (a b c) of NAME=(a b c)."""
        items = []
        while (token := self._token()[1]) not in (")", "()", ""):
            items.append(token)
        return [item for item in items if item not in ("(", "\n")]

    def _skip_case_pattern(self) -> None:
        """Go past the next `a | b)` of a case, or else up to its esac."""
        while (token := self._token()[1]) not in (")", "", "esac"):
            if token == "\n":
                self._here_documents()
        if token == "esac":
            self.position -= len(token)

    def _here_documents(self) -> None:
        """Read the texts of all the << on the line that has just ended."""
        awaited, self.awaited = self.awaited, []
        for command, operator, delimiter in awaited:
            first_line, closing = self.line, unquoted(delimiter)
            text = self._lines_up_to(closing, indent="\t" if operator.endswith("-") else "")
            command.here_documents.append(text)
            command.here_document_line = first_line
            if closing == delimiter:  # unless the delimiter is quoted, bash runs any $(...)
                _Reader(text, self.shell, first_line, self.depth + 1)._text("here-document")

    def _lines_up_to(self, closing: str, indent: str) -> str:
        """Read a here-document's text. `indent` is what to strip from the start of each line."""
        lines = []
        while self.position < len(self.text):
            end = self.text.find("\n", self.position) + 1 or len(self.text)
            line = self.text[self.position : end].lstrip(indent)
            if self.depth and line.startswith(f"{closing})"):  # the ) closes a $(
                self.position = end - len(line) + len(closing)
                break
            self.position = end
            if line.removesuffix("\n") == closing:
                break
            lines.append(line)
        return "".join(lines)

    def _text(self, kind: str) -> str:
        """Read to the end of a word, or of what a quote or a bracket has opened."""
        if self.depth > MOST_NESTING:
            self.position = len(self.text)
        pieces = []
        while True:
            found = _special_in(kind).search(self.text, self.position)
            assert found  # at the end of the text, if not before
            pieces.append(self.text[self.position : found.start()])
            self.position = found.end()
            if found.lastgroup == "end":
                return "".join(pieces) + found[0]
            self.depth += 1
            pieces.append(self._special(found[0]))
            self.depth -= 1

    def _special(self, start: str) -> str:
        """Read the rest of what begins with `start`, and return it as it goes into the word."""
        if start[0] == "`":
            script = re.sub(r"\\([$`\\])", r"\1", start[1:-1])
            _Reader(script, self.shell, self.line - start.count("\n"), self.depth).read_commands()
            return "$(...)"
        if start in ("$(", "<(", ">(") and not self._is_arithmetic(self.position - 1):
            outer, self.awaited = self.awaited, []
            self.read_commands()
            self.awaited = outer + self.awaited
            return f"{start}...)"
        # A quote or bracket that is never closed is taken as a plain character. Otherwise one
        # typing mistake would hide the rest of the script.
        if start[0] != "\\" and self.last_closer.get(start[-1], -1) >= self.position:
            return start + self._text(start[-1])
        return "" if start == "\\\n" else start

    def _is_arithmetic(self, place: int) -> bool:
        """Whether (( starts here and is closed by )), unlike the two subshells of ((a); b)."""
        return self.text.startswith("((", place) and place + 1 in self._closed_by_two_brackets

    @functools.cached_property
    def _closed_by_two_brackets(self) -> set[int]:
        """The place of every ( whose matching ) is directly followed by another )."""
        places, still_open = set(), []
        for found in re.finditer("[()]", self.text):
            if found[0] == "(":
                still_open.append(found.start())
            elif still_open:
                place = still_open.pop()
                if self.text.startswith(")", found.end()):
                    places.add(place)
        return places


def _is_keyword(words: list[str]) -> bool:
    """Whether the last of a command's first words is part of bash's grammar, and no program."""
    return words[-1] in _KEYWORDS or words[-2:-1] == ["function"] or words[-2:] == ["time", "-p"]


def _blocks_opened(command: Command) -> int:
    """How many blocks, such as an if or a loop, a command opens. It is -1 for the end of one."""
    words = command.words[2:] if command.words[:1] == ["function"] else command.words
    opened = sum(
        w in ("if", "while", "until", "{") for w in takewhile(_KEYWORDS.__contains__, words)
    )
    opened += command.program in ("for", "select", "case")
    return opened - (command.program in ("fi", "done", "esac", "}"))


def _needs_no_semicolon(words: list[str]) -> bool:
    """Whether `then` or `do` may directly follow these words, as in `if [[ -e x ]] then`."""
    first = words[0] if words else ""
    return first.startswith(("[[", "((", "}")) or (first == "for" and len(words) == 2)
