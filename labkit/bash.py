"""Just enough of bash's grammar to tell a script's commands from its comments and its texts."""

import re
from dataclasses import dataclass, field
from itertools import dropwhile

MOST_CHARACTERS_OF_COMMANDS = 2**19  # beyond this a script holds data, not commands

_TOKEN = re.compile(
    r"""(?P<comment>\#.*)
      | (?<!<)<<-?[ \t]*['"\\]?(?P<here_document>[A-Za-z_]\w*)['"]?
      | (?P<word>(?:'[^']*' | "[^"\\]*(?:\\[\s\S][^"\\]*)*" | \\.
                   | [<>]& | &> | <<< | <(?!<) | > | [^\s;&|()<>'"\\]+)+)
      | \\\n
      | (?P<end>&&|\|\||\|&|[\n;&|()])""",
    re.VERBOSE | re.ASCII,
)
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|if|then|else|elif|do|while|time|exec|env|nohup|[!{]", re.S)


@dataclass
class Command:
    line: int
    words: list[str] = field(default_factory=list)  # as written, with their quotes
    in_background: bool = False
    in_brackets: bool = False  # as in ((n = 1)) or list=(a b), whose words may be no command
    # The program's name and its arguments, without the VARIABLE=value or `if` before them.
    program: str = ""
    arguments: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def only_prints(self) -> bool:
        return self.program in ("echo", "printf")


@dataclass(frozen=True)
class Shell:
    commands: list[Command]
    comment_lines: set[int]


def read_shell(text: str) -> Shell:
    commands, comment_lines = [Command(1)], set()
    line, position, here_document, depth = 1, 0, None, 0
    while token := _TOKEN.search(text, position):
        line += text.count("\n", position, token.start())
        position = token.end()
        if token["comment"]:
            comment_lines.add(line)
        elif token["word"]:
            commands[-1].line = commands[-1].line if commands[-1].words else line
            commands[-1].words.append(token["word"])
            commands[-1].in_brackets = depth > 0
        elif token["end"] and commands[-1].words:
            commands[-1].in_background = token["end"] == "&"
            commands.append(Command(line))
        depth = max(0, depth + (token["end"] == "(") - (token["end"] == ")"))
        here_document = token["here_document"] or here_document
        if here_document and token["end"] == "\n":  # text, not commands, up to the closing word
            closing = re.compile(rf"(?m)^\t*{here_document}$").search(text, position)
            position, here_document = closing.end() if closing else len(text), None
        line += text.count("\n", token.start(), position)
    return Shell([_with_program(c) for c in commands if c.words], comment_lines)


def _with_program(command: Command) -> Command:
    path, *command.arguments = list(dropwhile(_BEFORE_A_PROGRAM.fullmatch, command.words)) or [""]
    command.program = path.strip("'\"").rpartition("/")[2]
    return command
