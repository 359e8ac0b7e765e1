"""Read the part of bash that a short job script needs: lists, &&, ||, if, brackets, functions."""

import re
from collections import deque
from dataclasses import dataclass

from labkit.exercises import Mistake

DEEPEST = 20
SUBSTITUTION = r"\$\([^()]*\)"
QUOTED = rf"""'[^']*'|"(?:{SUBSTITUTION}|\$(?!\()|\\[\s\S]|[^"\\$])*\""""
_TOKEN = re.compile(
    rf"""\#.* | \\\n | (?P<token>&&|\|\|
      | (?:{QUOTED} | {SUBSTITUTION} | \\. | >& | &> | [^\s;&|()'"\\])+ | \n | \S)""",
    re.VERBOSE,
)
_ENDS_A_COMMAND = ("\n", ";", "&&", "||", "(", ")", "")
_NOT_READ = ("|", "&", "for", "while", "until", "case")


@dataclass(frozen=True)
class If:
    condition: "Steps"
    then: "Steps"
    otherwise: "Steps"


@dataclass(frozen=True)
class Group:
    steps: "Steps"
    is_subshell: bool = False


@dataclass(frozen=True)
class Definition:
    name: str
    body: "Command"


Command = If | Group | Definition | list[str]


@dataclass(frozen=True)
class Step:
    command: Command
    before: str  # the && or || in front of it, if any
    after: str
    negated: bool


Steps = list[Step]


def read_bash(text: str) -> Steps:
    tokens = deque(found["token"] for found in _TOKEN.finditer(text) if found["token"])
    if "'" in tokens or '"' in tokens:
        raise Mistake("A quote is opened and never closed.")
    tokens.append("")
    return _steps(tokens, ("",), depth=0)


def _steps(tokens: deque[str], closers: tuple[str, ...], depth: int) -> Steps:
    steps, before = [], ""
    while _skip(tokens, "\n", ";") not in closers:
        if not tokens[0]:
            raise Mistake(f"The script ends where bash still expects `{closers[-1]}`.")
        negated = _take(tokens, "!")
        command = _command(tokens, depth + 1)
        after = tokens.popleft() if tokens[0] in ("&&", "||") else ""
        steps.append(Step(command, before, after, negated))
        before = after
    return steps


def _command(tokens: deque[str], depth: int) -> Command:
    if depth > DEEPEST:
        raise Mistake("The script has too many brackets inside each other.")
    if _take(tokens, "if"):
        return _rest_of_if(tokens, depth)
    for opener, closer in ("{}", "()"):
        if _take(tokens, opener):
            return Group(_up_to(tokens, closer, depth), is_subshell=opener == "(")
    if _take(tokens, "function") or (tokens[0] and tokens[1] == "("):
        name = tokens.popleft() if tokens[0] else ""
        _skip(tokens, "(", ")", "\n")
        return Definition(name, _command(tokens, depth + 1))
    return _words(tokens)


def _rest_of_if(tokens: deque[str], depth: int) -> If:
    condition = _up_to(tokens, "then", depth)
    then = _steps(tokens, ("elif", "else", "fi"), depth)
    if tokens[0] == "elif":
        tokens[0] = "if"
        return If(condition, then, [Step(_command(tokens, depth + 1), "", "", False)])
    _take(tokens, "else")
    return If(condition, then, _up_to(tokens, "fi", depth))


def _words(tokens: deque[str]) -> list[str]:
    words = []
    while tokens[0] not in _ENDS_A_COMMAND:
        words.append(tokens.popleft())
    if not words or words[0] in ("then", "elif", "else", "fi", "}"):
        raise Mistake(f"bash does not expect `{(words or tokens)[0].strip()}` where it stands.")
    if unread := [word for word in (words[0], *{"|", "&"} & {*words}) if word in _NOT_READ]:
        raise Mistake(f"The check cannot follow `{unread[0]}`, and the task does not need it.")
    return words


def _up_to(tokens: deque[str], closer: str, depth: int) -> Steps:
    steps = _steps(tokens, (closer,), depth)
    tokens.popleft()
    return steps


def _take(tokens: deque[str], token: str) -> bool:
    return tokens[0] == token and bool(tokens.popleft())


def _skip(tokens: deque[str], *unwanted: str) -> str:
    while tokens[0] in unwanted:
        tokens.popleft()
    return tokens[0]
